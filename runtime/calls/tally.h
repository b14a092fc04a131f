/* The spread of each function's durations: extremes and a histogram. */
#ifndef KPRF_TALLY_H
#define KPRF_TALLY_H

#include "calls/lane.h"

extern HIDDEN uint64_t tally_scan_of_one;

INLINE uint64_t tally_bucket(uint64_t ticks)
{
    uint64_t shift = (arch_scan_bits(ticks | 8) ^ tally_scan_of_one) - 3;

    return shift * 8 + (ticks >> shift);
}

/* `self` may have wrapped below 0, as the clock is read out of order. */
INLINE void tally_widen(struct kprf_tally *tally, uint64_t total, uint64_t self)
{
    if (unlikely(total < tally->min))
        tally->min = total;
    if (unlikely(total > tally->max))
        tally->max = total;
    if (unlikely(self < tally->self_min))
        tally->self_min = self;
    if (unlikely(self > tally->self_max) && self <= total)
        tally->self_max = self;
}

/* Adds a page if need be, and returns whether it had to. */
bool tally_record(const struct lane *lane, kprf_ref ref, uint64_t total, uint64_t self);

/* Counts a thread's pending bucket, or with `keep` false forgets it. */
void tally_flush(struct kprf_thread *thread, bool keep);

/* The rest need the write lock. */

/* Sets aside the scratch records that stand in for others when the profile is full. */
bool tally_start(void);
kprf_ref tally_create(kprf_ref function);
/* Adds an ended thread's tally to the process's, and frees it. */
void tally_merge(kprf_ref ref);
void tally_clear(struct kprf_tally *tally);

#endif
