/* The spread of each function's durations: extremes and a histogram. */
#ifndef KPRF_SPREAD_H
#define KPRF_SPREAD_H

#include "record/lane.h"

extern HIDDEN uint64_t spread_scan_of_one;

INLINE uint64_t spread_bucket(uint64_t ticks)
{
    uint64_t shift = (arch_scan_bits(ticks | 8) ^ spread_scan_of_one) - 3;

    return shift * 8 + (ticks >> shift);
}

/* `self` may have wrapped below 0, as the clock is read out of order. */
INLINE void spread_widen(struct kprf_tally *spread, uint64_t total, uint64_t self)
{
    if (unlikely(total < spread->min))
        spread->min = total;
    if (unlikely(total > spread->max))
        spread->max = total;
    if (unlikely(self < spread->self_min))
        spread->self_min = self;
    if (unlikely(self > spread->self_max) && self <= total)
        spread->self_max = self;
}

INLINE void spread_add_recent(struct kprf_tally *spread, uint64_t total)
{
    spread->recent_calls++;
    spread->recent_ticks += total;
}

/* Adds a page if need be, and returns whether it had to. */
bool spread_record(const struct lane *lane, kprf_ref ref, uint64_t total, uint64_t self);

/* The same for a spot check, which stands for so many calls and has no self time. */
void spread_record_spot(const struct lane *lane, kprf_ref ref, uint64_t total, uint64_t calls);

/* Counts a thread's pending bucket, or with `keep` false forgets it. */
void spread_flush(struct kprf_thread *thread, bool keep);

/* The rest need the write lock. */

/* Sets aside the scratch records that stand in for others when the profile is full. */
bool spread_start(void);
kprf_ref spread_create(kprf_ref function, kprf_ref thread);
/* Adds an ended thread's spread to the process's, and frees it. */
void spread_merge(kprf_ref ref);
void spread_clear(struct kprf_tally *spread);

#endif
