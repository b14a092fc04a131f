/* The code that counts a count-only function's calls. Each stub stands in for one call of an entry
 * hook, and lies in an area of our own within that call's reach. None is ever freed or changed. */
#ifndef KPRF_STUBS_H
#define KPRF_STUBS_H

#include "code/machine.h"

/* Takes a plan whose addresses are yet to be set, and the function that the stub calls when its
 * thread is not ready to count. Returns 0 and sets errno on failure. Needs the write lock. */
uintptr_t stubs_add(const struct branch *call, struct stub_plan plan, void (*slow)(void),
                    uintptr_t gate);

/* Signal handlers may call the rest. */

/* A stub cannot reach the gate itself, so each area has a copy. */
void stubs_set_gate(uintptr_t value);

struct stub {
    uintptr_t call; /* the address of the call that it stands in for */
    uint32_t slot;
};

/* NULL unless the address lies in one. */
const struct stub *stubs_at(uintptr_t pc);

INLINE bool stubs_contain(uintptr_t pc)
{
    return stubs_at(pc) != NULL;
}

#endif
