/* The calls of count-only functions. Each such function has a slot, and each thread a count for
 * every slot in the profile itself, so counts need no atomic change and outlast a kill. */
#ifndef KPRF_COUNTS_H
#define KPRF_COUNTS_H

#include "record/routines.h"
#include "threads/thread.h"

/* What a stub reads. The thread may count by itself while `ticket` equals the gate. */
extern HIDDEN THREAD_LOCAL struct own_counts {
    uintptr_t ticket;
    kprf_count *counts;
} own_counts;

/* Makes the calling thread's next count take the slow path. No gate is ever 1. */
INLINE void counts_close(void)
{
    own_counts.ticket = 1;
}

/* Counts one call, and lets the thread count the next by itself. The caller has acquired the lane,
 * and does not hold the lock. */
void counts_add(struct lane *lane, uint32_t slot);

/* The rest need the write lock. */

/* The gate must move before any stub uses the slot. False if there are too many. */
bool counts_give_slot(struct routine *routine);
/* All that have one, linked by `next_slot`. */
struct routine *counts_first_routine(void);

void counts_free(struct counts *counts);
/* In a forked child. */
void counts_forget(void);

#endif
