/* Where the end of a timed call reaches the timeline. */
#ifndef KPRF_RING_H
#define KPRF_RING_H

#include "record/lane.h"

/* Whether ring_note() can do its work for a call of this length, with no help from the slow path.
 * These two run in the hooks' fast path, and only if `lane->ring.is_on`. */
INLINE bool ring_is_ready(const struct lane *lane, uint64_t total)
{
    (void)lane, (void)total;
    return true;
}

/* A whole call has ended. Its frame is already above the top. */
INLINE void ring_note(struct lane *lane, const struct frame *frame, uint64_t start, uint64_t total)
{
    (void)lane, (void)frame, (void)start, (void)total;
}

/* The slow path's form, for every stretch of time that is booked to a frame, which is still on the
 * stack. Unless `has_ended`, the call is only set aside, by a stop or a switch of stacks. */
INLINE void ring_note_slowly(struct lane *lane, const struct frame *frame, uint64_t start,
                             uint64_t total, bool has_ended)
{
    (void)lane, (void)frame, (void)start, (void)total, (void)has_ended;
}

/* For each new lane, under the write lock, and again whenever it catches up with a change. */
INLINE void ring_attach(struct lane *lane)
{
    (void)lane;
}

#endif
