#include "threads/acquire.h"

#include "base/guests.h"
#include "base/lock.h"
#include "record/frames.h"
#include "record/locate.h"
#include "threads/catch_up.h"
#include "threads/loans.h"
#include "threads/threads.h"

#define DEEPEST_LEVEL 8

static struct lane *inner_of(struct lane *lane)
{
    if (lane->inner || lane->level == DEEPEST_LEVEL)
        return lane->inner;
    lock_write();
    if (!lane->inner && (lane->inner = lanes_create(lane->thread, lane->record))) {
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

/* The handlers that used its inner lanes were left by a jump. */
static void clear_abandoned(struct lane *lane)
{
    for (struct lane *inner = lane->inner; inner; inner = inner->inner) {
        if (!lane_is_busy(inner) && lane_depth(inner) == 0)
            continue;
        lanes_close_frames(inner, frames_now(inner));
        inner->ticket = 0;
        lane->record->current = lane->top->target.context;
    }
}

struct lane *acquire_lane(const struct call *call)
{
    if (!gate_is_open() || shield_is_up() || guests_is_caller())
        return NULL;
    const struct lane *found = this_lane;
    struct lane *lane = lanes_outermost();
    if (!lane)
        lane = threads_register();
    while (lane && lane_is_busy(lane) && locate_hook_is_alive(lane, call))
        lane = inner_of(lane);
    if (!lane)
        return NULL;
    lane->ticket = call->sp;
    signal_fence();
    /* A handler has forked before the lane was marked busy, and the child has another. */
    if (this_lane != found && lane->base != mapping.base)
        return acquire_lane(call);
    this_lane = lane;
    signal_fence();
    if (lane->absence.ticks)
        loans_settle(lane);
    clear_abandoned(lane);
    if (lane->gate != load_relaxed(&gate.value) || lane->is_awake != thread_is_awake(lane->thread))
        catch_up(lane);
    if (lane->outer && lane_depth(lane) == 0)
        attach(lane);
    return lane;
}

struct lane *acquire_existing_lane(const struct call *call)
{
    if (gate.value <= GATE_SHUT || !lanes_outermost())
        return NULL;
    struct lane *lane = acquire_lane(call);
    if (!lane || !lane->outer)
        return lane;
    lanes_release(lane);
    return NULL;
}
