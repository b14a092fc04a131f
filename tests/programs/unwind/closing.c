/* Works in each library that is named, while another thread keeps opening and closing it too. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

static const char *_Atomic current;

static void *open_and_close(void *unused)
{
    for (const char *name; (name = current);) {
        void *library = dlopen(name, RTLD_NOW);
        if (!library || dlclose(library) != 0)
            abort();
    }
    return unused;
}

int main(int count, char **names)
{
    pthread_t closer;

    current = names[1];
    if (pthread_create(&closer, NULL, open_and_close, NULL) != 0)
        return 1;
    for (int i = 1; i < count; i++) {
        current = names[i];
        void *library = dlopen(names[i], RTLD_NOW);
        ((void (*)(void))dlsym(library, "work"))();
    }
    current = NULL;
    return pthread_join(closer, NULL);
}
