/* The wrappers of KPRF_WAITS. None is exported: rebind.c puts them into modules' slots, so a
 * program that records no waits never meets them. All of these need the write lock. */
#ifndef KPRF_WAIT_CALLS_H
#define KPRF_WAIT_CALLS_H

#include "code/binding.h"
#include "features/waits/blocking.h"

bool wait_calls_include(const char *name);

/* The wrapper for a function of that name, or 0. `is_frame` tells whether each call of it shows in
 * the tree. */
uintptr_t wait_calls_wrap(const struct scope *scope, const char *name, uintptr_t function,
                          bool *is_frame);

/* The recorded call that has this wrapper or stands for this function, or NULL. It needs no lock.
 */
const struct blocking_call *wait_calls_find(uintptr_t function);

/* stdio reads and writes through tables of its own, and not through slots. */
void wait_calls_enter_stdio(const struct scope *scope);

/* For the runtime's own syscall(), which a program that links the archive calls through no slot.
 * It jumps to the second if the first is true. They need no lock. */
bool wait_calls_wants(long number, long operation);
long wait_calls_futex(long a, long b, long c, long d, long e, long f);

#endif
