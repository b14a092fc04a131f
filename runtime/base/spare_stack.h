/* A hook or a wrapper runs on whatever stack the program has, which may be a small fiber's. So rare
 * work that needs much room moves to the thread's signal stack. */
#ifndef KPRF_SPARE_STACK_H
#define KPRF_SPARE_STACK_H

#include "base/arch.h"

/* Room for a few signal frames of the largest registers, and for a handler that we cannot move. */
#define SPARE_STACK_SIZE ((size_t)64 * 1024)

/* The calling thread's, or NULL. features/signals/signal_stacks.c provides it. */
extern HIDDEN THREAD_LOCAL char *spare_stack;

/* Under the shield, as the program's handlers must not run there. The work cannot unwind to its
 * caller. Signal handlers may call this. */
uint64_t spare_stack_run(uint64_t (*work)(uintptr_t argument), uintptr_t argument);

#endif
