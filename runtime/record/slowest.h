/* Chooses the slow calls whose events are kept. The reader decides which of them to list, as only
 * the whole run shows what is a loop and what a request. */
#ifndef KPRF_SLOWEST_H
#define KPRF_SLOWEST_H

#include "record/lane.h"

/* These two need the write lock. The first is for each new profile. */
void slowest_start(void);
void slowest_clear(void);

/* The frame's call was slow, and is the last event in the lane's ring. Takes the lock only if the
 * call is worth keeping. */
void slowest_offer(struct lane *lane, const struct frame *frame, uint64_t slow_ticks);

#endif
