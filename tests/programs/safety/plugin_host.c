/* Usage: plugin_host COUNT [delete]
 * Opens ./0.so, ./1.so and so on, calls `outer` in each, and closes them all. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MOST_PLUGINS 10000

int main(int count, char **words)
{
    static void *plugins[MOST_PLUGINS];
    int wanted = count > 1 ? atoi(words[1]) : 0, sum = 0;
    char path[32];

    for (int i = 0; i < wanted; i++) {
        snprintf(path, sizeof path, "./%d.so", i);
        if (!(plugins[i] = dlopen(path, RTLD_NOW)) || (count > 2 && unlink(path) != 0))
            return 1;
        sum = ((int (*)(int))dlsym(plugins[i], "outer"))(sum);
    }
    for (int i = 0; i < wanted; i++)
        dlclose(plugins[i]);
    return sum != wanted;
}
