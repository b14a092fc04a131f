/* What a lane holds for the timeline. */
#ifndef KPRF_RING_STATE_H
#define KPRF_RING_STATE_H

#include "file/store.h"
#include "kprf_format/timeline.h"

struct ring_state {
    bool is_on;
    bool was_refused, may_grow;
    uint32_t capacity;
    struct kprf_ring *record;
    uint64_t id;
    /* The record has these too, but a file that is truncated under a hook reads as zeros. */
    struct kprf_ring_event *events;
    uint64_t written;

    /* Event n goes to origin + n * its size, until n reaches `lap_end`. */
    uintptr_t origin;
    uint64_t lap_end;
    /* A call this long, or one that ends this late, needs the slow path. */
    uint64_t slow_ticks, due_tick;

    uint64_t left_tick, returned_tick; /* of the lane's latest absence on loan, or 0 */
    struct readings *readings;
    /* The latest slow call, which the next one may turn out to contain. */
    struct {
        uint64_t start, ticks, first, last;
        uint64_t serial; /* of its place among those kept, or 0 */
        uint32_t place;
        kprf_ref cause;
    } slow;
};

#endif
