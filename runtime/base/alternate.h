/* The alternate signal stack that the program has set for the calling thread. The kernel may have
 * one of ours in its place: see features/signals/signal_stacks.h. Signal handlers may use these. */
#ifndef KPRF_ALTERNATE_H
#define KPRF_ALTERNATE_H

#include "base/arch.h"

/* Its size is 0 if there is none. */
extern HIDDEN THREAD_LOCAL stack_t alternate;

INLINE bool alternate_holds(uintptr_t sp)
{
    return sp - (uintptr_t)alternate.ss_sp - 1 < alternate.ss_size;
}

/* Whether the caller runs on that stack, or on the kernel's. */
bool alternate_is_in_use(void);

#endif
