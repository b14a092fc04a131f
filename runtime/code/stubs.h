/* The code that counts a count-only function's calls. Each stub stands in for one call of an entry
 * hook, and lies in an area of our own within that call's reach. None is ever freed or changed. */
#ifndef KPRF_STUBS_H
#define KPRF_STUBS_H

#include "code/machine.h"

/* Sets the plan's addresses and writes its stub. `slow` is what that calls when its thread is not
 * ready to count. Returns 0 or an errno value. Needs the write lock. */
int stubs_add(const struct branch *call, struct stub_plan *plan, void (*slow)(void));

/* Signal handlers may call the rest. */

/* Until they are open, and in a forked child, all stubs take their slow case. */
void stubs_set_open(bool is_open);

struct stub {
    uintptr_t call; /* the address of the call that it stands in for */
    uint32_t slot;
};

/* NULL unless the address lies in one. */
const struct stub *stubs_at(uintptr_t pc);

#endif
