/* Tells the profile of modules that go. */
#include <dlfcn.h>

#include "code/real.h"
#include "process/unload.h"

WRAPPER int dlclose(void *handle)
{
    bool is_running = gate.value > GATE_SHUT;

    if (is_running)
        unload_begin();
    int result = REAL(dlclose)(handle);
    /* A destructor may have made the first call. */
    if (gate.value > GATE_SHUT)
        unload_end();
    return result;
}
