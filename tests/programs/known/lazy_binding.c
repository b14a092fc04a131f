/* A call is made while the loader binds a function, so its stack goes through the resolver. */
// flags: -ldl
// plugin: plugin_lazy.c
// path: main;run_chosen;choose 1
// path: main;run_chosen;only_choice 2
#include <dlfcn.h>

int main(void)
{
    void *plugin = dlopen("./plugin_lazy.so", RTLD_LAZY);
    int (*run_chosen)(void) = (int (*)(void))dlsym(plugin, "run_chosen");

    return run_chosen() != 3;
}
