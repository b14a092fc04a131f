/* A handler makes a sleep fail with EINTR, whatever SA_RESTART says. Our signals seldom meet one:
 * a tick that fell due on the way into the kernel, when something else then wakes the thread, or a
 * borrowed signal that the program would have ignored. The sleep then has to go on as if nothing
 * had come. Both functions are for signal handlers, and do nothing on aarch64, where the kernel has
 * overwritten the call's first argument. */
#ifndef KPRF_RESTART_H
#define KPRF_RESTART_H

#include "base/arch.h"

/* The last thing that a handler of ours does: it may return to the context by itself. `may_wake` is
 * false for a signal that only ever arises in user mode. */
void restart_if_broken(ucontext_t *context, bool may_wake);

/* Before a handler of the program's, whose EINTR must stand. */
void restart_forbid(ucontext_t *context);

#endif
