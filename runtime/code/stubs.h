/* Stubs: the code that counts a hot call of a count-only function, with no hook. Each lies in an
 * area of our own within reach of the instruction that leads to it. None is ever freed. */
#ifndef KPRF_STUBS_H
#define KPRF_STUBS_H

#include "code/machine.h"

struct stub {
    struct stub_plan plan;
    struct stub_calls calls;
    uintptr_t described_as; /* an address in the program at which the stack is as it is here */
    uintptr_t hook_pc;      /* what follows the hook call that it stands in for, if it does */
};

/* Sets the plan's address and writes the stub, whose record must last. Returns 0 or an errno value.
 * Needs the write lock. */
int stubs_add(struct stub *stub, uintptr_t near);

/* Maps executable memory within reach of that code. Returns 0 and sets errno if it cannot. */
uintptr_t stubs_map_near(uintptr_t near, size_t size);

/* Signal handlers may call the rest. */

/* NULL unless the address lies in one. */
struct stub *stubs_at(uintptr_t pc);

/* For a hook that a stub has called, the return address that it would have had without stubs. */
INLINE uintptr_t stubs_hook_pc(uintptr_t pc)
{
    const struct stub *stub = stubs_at(pc);

    if (!stub)
        return pc;
    return pc == stub->calls.slow_return ? stub->plan.body : stub->hook_pc;
}

#endif
