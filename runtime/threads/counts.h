/* How a stub finds the arc that it counts in. Each stub has a slot, and each thread a table of
 * slots in which it touches only those that it uses. An empty slot leads to the slow path. */
#ifndef KPRF_COUNTS_H
#define KPRF_COUNTS_H

#include "threads/thread.h"

#define COUNTS_SLOTS 16384

/* What a stub reads: the thread's table, or one that is empty. */
extern HIDDEN THREAD_LOCAL struct kprf_arc **own_counts;
extern HIDDEN struct kprf_arc *no_counts[COUNTS_SLOTS];

/* Sends the thread's next count to the slow path, where it catches up. */
INLINE void counts_close(void)
{
    own_counts = no_counts;
}

/* Lets a stub count by itself. The caller has acquired the lane. */
void counts_open(struct lane *lane, uint32_t slot, struct kprf_arc *arc);

/* Empties the calling thread's table. */
void counts_empty(struct counts *counts);

/* These need the write lock. */
void counts_close_all(void);
void counts_free(struct counts *counts);

#endif
