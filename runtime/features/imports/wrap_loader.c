/* Tells the profile of modules that go. */
#include <dlfcn.h>

#include "base/attached.h"
#include "code/real.h"
#include "process/unload.h"

WRAPPER int dlclose(void *handle)
{
    attached_pin(true);
    struct unload unload = gate_is_open() ? unload_begin(handle) : (struct unload){0};
    int result = REAL(dlclose)(handle);

    /* A destructor may have made the first call. */
    if (gate_is_open())
        unload_end(unload);
    attached_pin(false);
    return result;
}
