#include "features/attach/doors.h"

#include <string.h>

#include "features/attach/called_slots.h"

/* These tell of new threads, of modules and images that end, and of sandboxes. Each is safe to be
 * in when the runtime leaves. */
static const char *const names[] = {
    "pthread_create", "thrd_create", "pthread_setname_np",
    "dlclose",        "prctl",       "syscall",
    "_exit",          "_Exit",       "execve",
    "execv",          "execvp",      "execl",
    "execlp",         "execle",      "execvpe",
};

static bool is_door(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

/* A wrapper goes on to the first function of its name, so the slot must lead there too. */
void doors_open(const struct scope *scope, const struct linkage *module)
{
    const struct linkage *own = binding_module_at(scope, (uintptr_t)runtime_text_start);

    for (struct slot slot = {0}; own && linkage_next_slot(module, &slot);) {
        if (!slot.is_import || !is_door(slot.name) || !called_slots_has(module, &slot))
            continue;
        uintptr_t old = load_relaxed(slot.place), first = binding_resolve(scope, module, &slot);
        uintptr_t wrapper = binding_function(own, slot.name, NULL);
        if (wrapper && first && (old == first || linkage_holds(module, old)))
            linkage_write(module, slot.place, old, wrapper);
    }
}
