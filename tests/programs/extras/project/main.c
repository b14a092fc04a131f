/* A program with a shared library, a C++ part and a plugin, for kprf-cc to build. */
#include <dlfcn.h>
#include <kprf.h>
#include <stdio.h>

int from_library(int value);
int from_cxx(int value);

static inline int inlined(int value)
{
    return value + 1;
}

int main(void)
{
    void *plugin = dlopen("./libplugin.so", RTLD_LAZY);
    int (*from_plugin)(int) = plugin ? (int (*)(int))dlsym(plugin, "from_plugin") : NULL;
    int sum = 0;

    kprf_thread_name("builder");
    for (int i = 0; from_plugin && i < 10; i++)
        sum = from_plugin(from_cxx(from_library(inlined(sum))));
    printf("%d\n", sum);
    return 0;
}
