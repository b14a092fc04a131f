/* The alternate signal stack that the program has set for the calling thread. The kernel may have
 * one of ours in its place: see features/signals/signal_stacks.h. Signal handlers may use these. */
#ifndef KPRF_ALTERNATE_H
#define KPRF_ALTERNATE_H

#include "base/arch.h"

/* Room for a few signal frames of the largest registers, and for a handler that we cannot move. */
#define SPARE_STACK_SIZE ((size_t)64 * 1024)

/* Its size is 0 if there is none. */
extern HIDDEN THREAD_LOCAL stack_t alternate;
/* Ours, or NULL. */
extern HIDDEN THREAD_LOCAL char *spare_stack;
/* What the kernel had at the latest signal, if that was not ours. */
extern HIDDEN THREAD_LOCAL stack_t alternate_in_kernel;

INLINE bool alternate_holds(uintptr_t sp)
{
    return sp - (uintptr_t)alternate.ss_sp - 1 < alternate.ss_size;
}

INLINE bool alternate_is_ours(uintptr_t sp)
{
    return spare_stack && sp - (uintptr_t)spare_stack <= SPARE_STACK_SIZE;
}

INLINE bool alternate_is_the_kernels(uintptr_t sp)
{
    return sp - (uintptr_t)alternate_in_kernel.ss_sp < alternate_in_kernel.ss_size;
}

/* Whether the caller runs on that stack, or on the kernel's. */
bool alternate_is_in_use(void);

#endif
