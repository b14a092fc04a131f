#include "calls/lanes.h"

#include "base/config.h"
#include "base/heap.h"
#include "base/lock.h"
#include "calls/edges.h"
#include "calls/estimate.h"
#include "calls/frames.h"
#include "calls/loans.h"
#include "calls/locate.h"
#include "calls/stacks.h"
#include "calls/tally.h"
#include "calls/tree.h"
#include "process/control.h"
#include "process/process.h"
#include "process/threads.h"

#define DEEPEST_LEVEL 8

_Alignas(ARCH_LARGEST_PAGE) union gate_page gate;
struct lane no_lane;
THREAD_LOCAL struct lane *this_lane = &no_lane;

struct lane *lanes_create(struct kprf_thread *thread)
{
    struct lane *lane = heap_alloc(sizeof *lane);

    if (!lane)
        return NULL;
    lane->base = mapping.base;
    lane->thread = thread;
    tally_flush(thread, true);
    lane->random = scatter((uintptr_t)lane + clock_now()) | 1;
    lane->reads_clock = config.mode != KPRF_MODE_COUNT;
    lane->is_fast = !config.counters && (clock_in_use == ARCH_CLOCK || !lane->reads_clock);
    if (config.mode == KPRF_MODE_AUTO)
        lane->tiny_ticks =
            MAX(scale(store_process->ticks_per_second, ESTIMATE_TINY_NS, NS_PER_SECOND), 1);
    if (!edges_create(lane) || !tree_create(lane)) {
        edges_free(lane);
        heap_free(lane, sizeof *lane);
        return NULL;
    }
    stacks_go_bare(lane);
    control_join(lane);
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
    tally_flush(lane->thread, true);
    tree_free(lane);
    edges_free(lane);
    heap_free(lane, sizeof *lane);
}

struct lane *lanes_outermost(void)
{
    struct lane *lane = this_lane;

    while (lane->outer)
        lane = lane->outer;
    return lane == &no_lane ? NULL : lane;
}

static struct lane *inner_of(struct lane *lane)
{
    if (lane->inner || lane->level == DEEPEST_LEVEL)
        return lane->inner;
    lock_write();
    if (!lane->inner && (lane->inner = lanes_create(lane->thread))) {
        lane->inner->outer = lane;
        lane->inner->level = lane->level + 1;
    }
    lock_release();
    return lane->inner;
}

/* Hangs a handler's calls on the frame that was open when it came. */
static void attach(struct lane *inner)
{
    kprf_ref context = inner->outer->top->target.context;

    if (context == inner->outer->idle)
        context = inner->is_recording ? 0 : inner->idle;
    inner->stack->frames[0].target.context = context;
}

static void clear_abandoned(struct lane *lane)
{
    for (struct lane *inner = lane->inner; inner; inner = inner->inner) {
        if (!lane_is_busy(inner) && lane_depth(inner) == 0)
            continue;
        lanes_close_frames(inner, frames_now(inner));
        inner->ticket = 0;
        lane->thread->current = lane->top->target.context;
    }
}

struct lane *lanes_acquire(const struct call *call)
{
    if (gate.value && this_lane->is_calibrating)
        return this_lane;
    if (shield_is_up() || (gate.value <= GATE_SHUT && !process_start_for(call)))
        return NULL;
    struct lane *lane = lanes_outermost();
    if (!lane)
        lane = threads_register();
    while (lane && lane_is_busy(lane) && locate_hook_is_alive(lane, call))
        lane = inner_of(lane);
    if (!lane)
        return NULL;
    lane->ticket = call->sp;
    signal_fence();
    this_lane = lane;
    signal_fence();
    if (lane->absence.ticks)
        loans_settle(lane);
    clear_abandoned(lane);
    if (lane->gate != load_relaxed(&gate.value) ||
        (lane->outer && lane->suspensions != lane->outer->suspensions))
        control_catch_up(lane);
    if (lane->outer && lane_depth(lane) == 0)
        attach(lane);
    return lane;
}

void lanes_release(struct lane *lane)
{
    bool is_over = lane->outer && lane_depth(lane) == 0 && !lane->stack->overflow.open;

    signal_fence();
    this_lane = is_over ? lane->outer : lane;
    signal_fence();
    lane->ticket = lane->is_fast && !lane->stack->overflow.open && !is_over ? lane->gate : 0;
}

struct lane *lanes_acquire_existing(const struct call *call)
{
    if (gate.value <= GATE_SHUT || !lanes_outermost())
        return NULL;
    struct lane *lane = lanes_acquire(call);
    if (!lane || !lane->outer)
        return lane;
    lanes_release(lane);
    return NULL;
}
