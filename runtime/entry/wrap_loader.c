/* Tells the profile of modules that go. */
#include <dlfcn.h>

#include "code/real.h"
#include "process/unload.h"

WRAPPER int dlclose(void *handle)
{
    struct unload unload = gate_is_open() ? unload_begin(handle) : (struct unload){0};
    int result = REAL(dlclose)(handle);

    /* A destructor may have made the first call. */
    if (gate_is_open())
        unload_end(unload);
    return result;
}
