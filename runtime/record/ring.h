/* Where the end of a timed call reaches the timeline. A lane writes only to its own ring, and an
 * event counts once `written` covers it, so a handler may jump out at any point. */
#ifndef KPRF_RING_H
#define KPRF_RING_H

#include "record/lane.h"

/* Whether ring_note() can do its work for a call of this length, with no help from the slow path.
 * These run in the hooks' fast path, and only if `lane->ring.is_on`. */
INLINE bool ring_is_ready(const struct lane *lane, uint64_t total)
{
    const struct ring_state *ring = &lane->ring;

    return likely(total < ring->slow_ticks) && likely(ring->written < ring->lap_end) &&
           likely(lane->top->start + total < ring->due_tick);
}

INLINE void ring_put(struct ring_state *ring, uint64_t start, uint64_t length, kprf_ref context)
{
    uint64_t number = ring->written;
    struct kprf_ring_event *event = (void *)(ring->origin + number * sizeof *event);
    uint32_t check = kprf_ring_hash(ring->id, start, length, context) + (uint32_t)number;

    *event = (struct kprf_ring_event){start, length, context, check};
    store_release(&ring->written, number + 1);
    store_release(&ring->record->written, number + 1);
}

/* A whole call has ended. Its frame is already above the top. */
INLINE void ring_note(struct lane *lane, const struct frame *frame, uint64_t start, uint64_t total)
{
    ring_put(&lane->ring, start, total, frame->target.context);
}

/* The slow path's form, for every stretch of time that is booked to a frame, which is still on the
 * stack. Unless `has_ended`, the call is only set aside, by a stop or a switch of stacks. */
void ring_note_slowly(struct lane *lane, const struct frame *frame, uint64_t start, uint64_t total,
                      bool has_ended);

/* Any event, from outside the fast path. */
void ring_add(struct lane *lane, uint64_t start, uint64_t length, kprf_ref context);

/* The lane is back from a loan, and its frames' starts are about to be moved past that time. */
void ring_note_absence(struct lane *lane, const struct absence *absence);

/* For each new lane, and again whenever it catches up with a change. */
void ring_attach(struct lane *lane);
/* The lane is about to be freed. Needs the write lock. */
void ring_detach(struct lane *lane);

INLINE struct kprf_ring_event *ring_event(const struct ring_state *ring, uint64_t number)
{
    return ring->events + number % ring->capacity;
}

/* The number of the oldest event that it still holds. */
INLINE uint64_t ring_oldest(const struct ring_state *ring)
{
    return ring->written - MIN(ring->written, ring->capacity);
}

#endif
