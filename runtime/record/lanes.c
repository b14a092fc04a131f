#include "record/lanes.h"

#include "base/guests.h"
#include "base/heap.h"
#include "base/probe.h"
#include "record/edges.h"
#include "record/frames.h"
#include "record/gaps.h"
#include "record/origins.h"
#include "record/ring.h"
#include "record/spread.h"
#include "record/stacks.h"
#include "record/tree.h"

struct lane no_lane;
THREAD_LOCAL struct lane *this_lane = &no_lane;

/* A new lane has no past to catch up with, but has yet to learn whether it records. */
static void join(struct lane *lane)
{
    uint64_t now = clock_now();

    lane->switches_seen = changes.switches - 1;
    lane->resets_seen = changes.resets;
    lane->demotions_seen = changes.demotions;
    lane->paused_seen = gate_paused_by(now);
    lane->active_seen = now - lane->paused_seen;
}

struct lane *lanes_create(struct thread *thread, struct kprf_thread *record)
{
    struct lane *lane = heap_alloc(sizeof *lane);

    if (!lane)
        return NULL;
    lane->base = mapping.base;
    lane->thread = thread;
    lane->record = record;
    spread_flush(record, true);
    lane->reads_clock = mode.reads_clock;
    lane->review_after = mode.review_after;
    lane->counts_first = mode.demotes;
    lane->is_fast = clock_in_use == ARCH_CLOCK || !lane->reads_clock;
    /* Valgrind would report what through.S reads below the stack pointer. */
    lane->goes_through = !probe_is_under_valgrind();
    /* In `light`, any callee may have turned count-only. */
    lane->local_goes_through = lane->goes_through && mode.demotes;
    if (!edges_create(lane) || !tree_create(lane)) {
        edges_free(lane);
        heap_free(lane, sizeof *lane);
        return NULL;
    }
    stacks_go_bare(lane);
    join(lane);
    ring_attach(lane);
    return lane;
}

void lanes_close_frames(struct lane *lane, uint64_t now)
{
    if (lane->inner)
        lanes_close_frames(lane->inner, now);
    frames_unwind_to(lane, lane->stack->frames, now);
    lane->stack->overflow.open = 0;
}

void lanes_free(struct lane *lane)
{
    if (lane->inner)
        lanes_free(lane->inner);
    stacks_release(lane);
    spread_flush(lane->record, true);
    tree_free(lane);
    edges_free(lane);
    ring_detach(lane);
    map_free(&lane->routine_at);
    map_free(&lane->site_at);
    heap_free(lane->orders, sizeof *lane->orders);
    heap_free(lane->shapes, sizeof *lane->shapes << SHAPE_BITS);
    heap_free(lane->trails, sizeof *lane->trails << TRAIL_BITS);
    heap_free(lane->gap, lane->gap_capacity * sizeof *lane->gap);
    heap_free(lane, sizeof *lane);
}

struct lane *lanes_outermost(void)
{
    struct lane *lane = this_lane;

    while (lane->outer)
        lane = lane->outer;
    return lane == &no_lane ? NULL : lane;
}

bool lanes_allow_fast_path(const struct lane *lane)
{
    return lane->is_fast && !lane->is_charged && !lane->stack->overflow.open && !guests_exist();
}

void lanes_release(struct lane *lane)
{
    bool is_over = lane->outer && lane_depth(lane) == 0 && !lane->stack->overflow.open;

    signal_fence();
    this_lane = is_over ? lane->outer : lane;
    signal_fence();
    lane->ticket = lanes_allow_fast_path(lane) && !is_over ? lane->gate : 0;
}
