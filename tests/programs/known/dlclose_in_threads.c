/* Threads open and close libraries of their own, while the main one forks and at last exits. */
// plugin: plugin_large.c
// calls: in_child 20
// path: main;in_child 20
#include "known.h"

#include <dlfcn.h>

enum { THREADS = 3 };

static _Atomic int rounds;

LEAF(in_child);

NOINLINE void *cycle(void *name)
{
    for (;; rounds++) {
        void *library = dlopen(name, RTLD_NOW);
        void (*fill)(void) = library ? (void (*)(void))dlsym(library, "fill") : abort;

        fill();
        dlclose(library);
    }
}

int main(void)
{
    static char names[THREADS][32];
    char command[64];
    pthread_t thread;

    for (int i = 0; i < THREADS; i++) {
        snprintf(names[i], sizeof names[i], "./copy%d.so", i);
        snprintf(command, sizeof command, "cp plugin_large.so %.31s", names[i]);
        if (system(command) != 0)
            return 1;
    }
    for (int i = 0; i < THREADS; i++)
        pthread_create(&thread, NULL, cycle, names[i]);
    for (int i = 0; i < 20; i++) {
        for (int before = rounds; rounds == before;)
            usleep(100);
        pid_t child = fork();
        if (!child) {
            in_child();
            _exit(0);
        }
        await_success(child);
    }
    return 0;
}
