/* Copies of rings' events, in records that are handed out again when their call makes way for a
 * slower one. All need the write lock. */
#ifndef KPRF_KEPT_H
#define KPRF_KEPT_H

#include "record/lane.h"

/* The records of one slow call. */
struct kept {
    kprf_ref first;
    kprf_ref latest; /* the one with its newest event, or 0 */
    uint32_t records;
};

/* For each new profile. */
void kept_start(void);

/* Whether another record can be had, without taking it from a call. */
bool kept_has_room(void);

/* Copies as many of a lane's events before number `end` as one record holds, but none before
 * `first`. Returns the number of the oldest that it copied. Needs kept_has_room(). */
uint64_t kept_add(struct kept *kept, const struct lane *lane, uint64_t first, uint64_t end);

/* Adds events to the latest record, if they follow its own and all fit. */
bool kept_extend(struct kept *kept, const struct lane *lane, uint64_t first, uint64_t end);

/* Gives up one record: if it can, one whose calls are all shorter than `slow_ticks`. */
void kept_shorten(struct kept *kept, uint64_t slow_ticks);
void kept_clear(struct kept *kept);

#endif
