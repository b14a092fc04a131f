/* Shares the file's room among the rings of lanes. */
#ifndef KPRF_RINGS_H
#define KPRF_RINGS_H

#include "record/lane.h"

/* NULL unless a timeline is being recorded. */
extern HIDDEN struct kprf_timeline *rings_timeline;

/* These three need the write lock. The first is for each new profile. */
void rings_start(uint64_t ring_bytes, uint64_t slow_ns);
/* False if there is no room. */
bool rings_give(struct lane *lane);
/* Its events stay in the file until the ring is needed again. */
void rings_retire(struct kprf_ring *ring);

/* Moves a lane from its first, small ring to a full one, if there is room. Takes the lock. */
void rings_grow(struct lane *lane);

#endif
