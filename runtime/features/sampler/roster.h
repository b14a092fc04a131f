/* Which threads have timers.
 *
 * Threads that we did not see start are looked for in the kernel's list, and register at their
 * first tick. Each timer takes a place in the user's queue of signals, so we keep to a small share
 * of RLIMIT_SIGPENDING. Past that, timers go from threads that sleep to those that run.
 * All of these need the write lock, but for the last two. */
#ifndef KPRF_ROSTER_H
#define KPRF_ROSTER_H

#include "base/arch.h"

void roster_start(void);
void roster_stop(void);

void roster_add(pid_t tid);
void roster_remove(pid_t tid);
/* Adds the thread too. One that is barred gets no timer. */
void roster_bar(pid_t tid, bool is_barred);

/* Looks for new threads, and shares the timers out again. */
void roster_review(void);
/* The program has found the queue full. Halves our share, and returns whether that frees a place.
 */
bool roster_make_room(void);

/* Takes the lock. */
bool roster_has_timer(pid_t tid);
/* In a forked child, which inherits no timer. */
void roster_forget(void);

#endif
