/* The calls of count-only functions. Each such function has a slot, and each thread a count for
 * every slot in the profile itself, so counts need no atomic change and outlast a kill. */
#ifndef KPRF_COUNTS_H
#define KPRF_COUNTS_H

#include "record/routines.h"
#include "threads/thread.h"

/* What a stub reads: the thread's counts, or NULL to send it to the slow path. */
extern HIDDEN THREAD_LOCAL kprf_count *own_counts;

INLINE void counts_close(void)
{
    own_counts = NULL;
}

/* Counts one call, and lets the thread count the next by itself. The caller has acquired the lane,
 * and does not hold the lock. */
void counts_add(struct lane *lane, uint32_t slot);

/* The rest need the write lock. */

/* Sends every thread's next count to the slow path, where it catches up. */
void counts_close_all(void);

/* `function` is the routine's record, or 0 if that is not at hand. False if there are too many. */
bool counts_give_slot(struct routine *routine, kprf_ref function);
/* All that have one, linked by `next_slot`. */
struct routine *counts_first_routine(void);

void counts_free(struct counts *counts);
/* In a forked child. */
void counts_forget(void);

#endif
