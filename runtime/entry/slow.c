#include "entry/slow.h"

#include "entry/calibrate.h"
#include "entry/early.h"
#include "entry/primary.h"
#include "process/process.h"
#include "process/unload.h"
#include "record/edges.h"
#include "record/fast.h"
#include "record/feature.h"
#include "record/frames.h"
#include "record/lanes.h"
#include "record/locate.h"
#include "record/stacks.h"
#include "record/tree.h"

static void count_overflow(struct lane *lane)
{
    if (lane->is_recording && lane->stack == &lane->bare_stack)
        atomic_add(&store_process->lost_calls, 1);
    else if (lane->is_recording)
        lane->record->overflows++;
}

/* Past the depth cap there are no frames, so only addresses tell when we are back. */
static bool is_within_overflow(struct lane *lane, const struct call *call, uintptr_t cfa,
                               bool is_entry)
{
    __typeof__(&lane->stack->overflow) overflow = &lane->stack->overflow;

    if (!overflow->open || cfa < overflow->cfa)
        return overflow->open;
    if (cfa > overflow->cfa || call->call_site != overflow->call_site ||
        (is_entry && call->hook_pc == overflow->hook_pc)) {
        overflow->open = 0;
        return false;
    }
    if (is_entry)
        overflow->open++;
    else
        overflow->open--;
    return true;
}

static void begin_overflow(struct lane *lane, const struct call *call, uintptr_t cfa)
{
    count_overflow(lane);
    if (lane->stack != &lane->bare_stack)
        lane->stack->overflow =
            (__typeof__(lane->stack->overflow)){cfa, call->call_site, call->hook_pc, 1};
}

/* Finds the caller on the real stack, and the context for the call. False if it is lost. */
static bool resolve(struct lane *lane, const struct call *call, uint64_t now,
                    struct tagged_target *found)
{
    struct cursor cursor = locate_function(lane, call);

    if (is_within_overflow(lane, call, cursor.at.sp, true)) {
        count_overflow(lane);
        return false;
    }
    struct top_check check = locate_top(lane, &cursor, call, now);
    /* Nothing tells which inlined frame has caught, and it is most often the host. */
    if (check.found_dead && check.top <= TOP_IS_CALLER)
        locate_close_inlined(lane, now);
    if (!stacks_make_room(lane)) {
        begin_overflow(lane, call, cursor.at.sp);
        return false;
    }
    bool is_stable = unload_check(lane, call->function);
    calibrate_once(lane, call->style);
    *found = tree_target(lane, lane->top->target.context, call->function, call->style);
    target_set_size(&found->target, cursor.at.sp - call->sp);
    /* A handler lies at any distance from what it interrupted, so a match would prove nothing. */
    if (check.in_handler || (lane->outer && lane_depth(lane) == 0))
        found->tags |= TAG_SIGNAL;
    else if (is_stable)
        edges_add(lane, call, *found);
    return true;
}

static void enter(struct lane *lane, const struct call *call)
{
    struct tagged_target found;
    bool is_known = !lane->stack->overflow.open && edges_find(lane, call, &found);
    bool has_room = lane->top < lane->deepest;

    if (is_known && has_room && !lane->is_charged) {
        frames_push(lane, call, found);
        return;
    }
    uint64_t began = frames_now(lane);
    bool was_quick = features_charge(lane) && is_known && has_room;
    if (!(is_known && stacks_make_room(lane)) && !resolve(lane, call, began, &found)) {
        frames_book_overhead(lane, began);
        return;
    }
    if (!was_quick)
        features_skip(lane);
    frames_push(lane, call, found);
    frames_book_time(lane, lane_depth(lane) - 1, began,
                     lane->top->start ? lane->top->start : frames_now(lane));
}

static bool is_frame_of(const struct frame *frame, const struct call *call)
{
    if (frame->function & (TAG_FLOOR | TAG_REGION))
        return false;
    if (call->style == KPRF_HOOKS_FENTRY)
        return frame->target.style == KPRF_HOOKS_FENTRY;
    return (frame->function & ADDRESS_BITS) == call->function;
}

/* Its host may be uninstrumented, and so have no frame. */
static bool began_inlined(const struct frame *frame, const struct call *call)
{
    uintptr_t host = unwind_function_of(frame->hook_pc);

    return frame_is_inlined(frame) || (host && host != call->function);
}

/* Closes the frames above the one that is exiting. False if that one was never pushed, or
 * has been closed already. */
static bool uncover(struct lane *lane, const struct call *call, uint64_t now)
{
    struct cursor cursor = locate_function(lane, call);

    if (is_within_overflow(lane, call, cursor.at.sp, false))
        return false;
    struct top_check check = locate_top(lane, &cursor, NULL, now);
    const struct frame *frame = lane->top;
    while (!(frame->function & TAG_FLOOR) && !is_frame_of(frame, call) && frame_is_inlined(frame))
        frame--;
    if (!is_frame_of(frame, call) || check.top == TOP_IS_FURTHER_OUT)
        return false;
    /* gcc may inline a function's start, and leave its exit in a part that is called. */
    if (check.top != TOP_IS_OWN_FRAME &&
        (call->style == KPRF_HOOKS_FENTRY ||
         (check.top == TOP_IS_CALLER && !began_inlined(frame, call))))
        return false;
    frames_unwind_to(lane, frame, now);
    return true;
}

static void leave(struct lane *lane, const struct call *call)
{
    uint64_t now = frames_now(lane);
    bool was_quick = features_charge(lane);
    bool is_top = !lane->stack->overflow.open && is_frame_of(lane->top, call) &&
                  (call->style == KPRF_HOOKS_CYG ? frame_exits_here(lane->top, *call)
                                                 : lane->top->sp == call->sp);

    if (is_top || uncover(lane, call, now))
        was_quick &= !frames_pop(lane, now);
    if (!was_quick || !is_top)
        frames_book_overhead(lane, now);
    else if (lane->is_charged)
        frames_book_time(lane, lane_depth(lane), now, frames_now(lane));
}

/* False if this copy of the runtime cannot record the hook. */
static bool is_ours(const struct call *call, bool is_entry)
{
    if (likely(gate.value))
        return true;
    if (!process_can_start()) {
        early_hook(call, is_entry);
        return false;
    }
    const struct runtime *primary = primary_runtime();
    if (primary != &this_runtime)
        (is_entry ? primary->enter : primary->exit)(call);
    return primary == &this_runtime;
}

static struct lane *acquire(const struct call *call)
{
    return gate.value && this_lane->is_calibrating ? this_lane : process_acquire_lane(call);
}

void slow_enter(const struct call *call)
{
    if (!is_ours(call, true))
        return;
    struct lane *lane = acquire(call);
    if (!lane) {
        process_count_lost_call();
        return;
    }
    if (unlikely(lane->is_calibrating))
        calibrate_seed(lane, call);
    enter(lane, call);
    lanes_release(lane);
}

void slow_exit(const struct call *call)
{
    struct lane *lane = is_ours(call, false) ? acquire(call) : NULL;

    if (lane) {
        leave(lane, call);
        lanes_release(lane);
    }
}

void slow_finish_exit(struct lane *lane, uint64_t now)
{
    frames_pop(lane, now);
    frames_book_overhead(lane, now);
    lanes_release(lane);
}
