#include "record/frames.h"

#include "base/lock.h"
#include "record/cut.h"
#include "record/fast.h"
#include "record/feature.h"
#include "record/gaps.h"
#include "record/routines.h"
#include "record/tree.h"

#define LASTING_TAGS \
    (TAG_REGION | TAG_SIGNAL | TAG_RESUMED | TAG_PARTIAL | TAG_SKIPPED | TAG_GAP | TAG_VALUES)

void frames_refresh_limits(struct lane *lane)
{
    const struct stack *stack = lane->stack;

    lane->deepest = stack->frames + stack->deepest;
    lane->through_limit = stack->frames + MIN(stack->deepest, DEEPEST_THROUGH);
    /* A handler's stack may lie anywhere. */
    lane->low_water = stack->signal_depth ? 0 : stack->low_water;
}

static void note_extent(struct lane *lane, const struct frame *frame)
{
    struct stack *stack = lane->stack;
    uint32_t depth = (uint32_t)(frame - stack->frames);
    uint64_t whole_depth = depth;

    if ((frame->function & TAG_SIGNAL) && !stack->signal_depth)
        stack->signal_depth = depth;
    stack->deepest = MAX(stack->deepest, depth);
    for (const struct lane *outer = lane->outer; outer; outer = outer->outer)
        whole_depth += lane_depth(outer);
    lane->record->max_depth = MAX(lane->record->max_depth, whole_depth);
    if (!stack->signal_depth && frame->sp < stack->low_water) {
        stack->low_water = frame->sp;
        lane->record->max_stack_bytes =
            MAX(lane->record->max_stack_bytes, stack->frames[0].sp - frame->sp);
    }
    frames_refresh_limits(lane);
}

/* A cut context holds the time of its function's outermost call only. */
static bool adds_to_context(const struct frame *frame)
{
    return !(frame->function & TAG_CUT) || (frame->function & TAG_OUTERMOST);
}

static void start_clock(struct lane *lane, struct frame *frame, uint64_t now)
{
    frame->mark = lane->closed_ticks;
    signal_fence();
    frame->start = now;
    if (adds_to_context(frame))
        ((struct kprf_context *)lane_at(lane, frame->target.context))->opened_at = now;
}

void frames_push(struct lane *lane, const struct call *call, struct tagged_target found)
{
    struct frame *frame = frame_prepare(lane->top, *call);
    struct kprf_context *context = lane_at(lane, found.target.context);

    frame->function |= found.tags;
    frame->target = found.target;
    frame->arc = found.arc ? found.arc : &lane->spare_arc;
    note_extent(lane, frame);
    frame_publish(lane, frame, found.target.context);
    if (frame->function & TAG_LOST)
        atomic_add(&store_process->lost_calls, 1);
    if (frame->function & TAG_SILENT)
        return;
    frame->arc->calls++;
    if (frame->function & TAG_CUT)
        cut_enter(lane, frame, true);
    if (context->calls++ >= context->next_timed)
        start_clock(lane, frame, clock_now());
}

/* Adds the time since the frame's start to its context, and to what it has banked. */
static void book(struct lane *lane, struct frame *frame, uint64_t now, bool has_ended)
{
    uint64_t start = frame->start, total = 0, self = 0;

    if (!(frame->function & TAG_RESUMED))
        frame->banked = frame->banked_self = 0;
    if (start) {
        struct kprf_context *context = lane_at(lane, frame->target.context);
        total = MAX(now, start) - start;
        self = total - MIN(total, lane->closed_ticks - frame->mark);
        if (adds_to_context(frame))
            context->opened_at = 0;
        frame->start = 0;
        signal_fence();
        context->ticks += adds_to_context(frame) ? total : 0;
        frame->arc->ticks += total;
        lane->closed_ticks = frame->mark + total;
        lane->record->last_tick = MAX(lane->record->last_tick, now);
        frame->banked += total;
        frame->banked_self += self;
        if (lane->ring.is_on)
            ring_note_slowly(lane, frame, start, total, has_ended);
    }
    if (frame->function & TAG_ACTIVE)
        cut_leave(lane, frame, total, self);
}

bool frames_pop(struct lane *lane, uint64_t now)
{
    struct frame *frame = lane->top;
    struct kprf_context *context = lane_at(lane, frame->target.context);
    bool was_timed = frame->start != 0;

    book(lane, frame, now, true);
    if (lane_depth(lane) == lane->stack->signal_depth) {
        lane->stack->signal_depth = 0;
        frames_refresh_limits(lane);
    }
    lane->stack->counted_depth = MIN(lane->stack->counted_depth, lane_depth(lane) - 1);
    frame_publish(lane, frame - 1, frame[-1].target.context);
    if (!was_timed || (frame->function & TAG_PARTIAL))
        return false;
    if (mode.demotes)
        spread_add_recent(lane_at(lane, context->tally), frame->banked);
    return spread_record(lane, context->tally, frame->banked, frame->banked_self);
}

void frames_unwind_to(struct lane *lane, const struct frame *keep, uint64_t now)
{
    while (lane->top > keep) {
        lane->record->unwinds +=
            lane->is_recording && !(lane->top->function & TAG_REGION) && !frame_has_left(lane->top);
        frames_pop(lane, now);
    }
}

void frames_settle(struct lane *lane, uint64_t now)
{
    for (struct frame *frame = lane->top; frame > lane->stack->frames; frame--) {
        uint64_t tags = TAG_RESUMED | (frame->start ? 0 : TAG_SKIPPED);
        if (frame->target.context == lane->idle)
            continue;
        book(lane, frame, now, false);
        tags |= gaps_set_aside(frame);
        frame->function = (frame->function & (ADDRESS_BITS | LASTING_TAGS)) | tags;
        frame->target.context = lane->idle;
    }
    if (!lane->outer)
        lane->stack->frames[0].target.context = lane->idle;
    lane->stack->counted_depth = 0;
    lane->record->current = lane->outer ? lane->top->target.context : 0;
}

static void bind_frame(struct lane *lane, struct frame *frame, bool was_reset, uint64_t since)
{
    uintptr_t function = frame->function & (ADDRESS_BITS | TAG_REGION);
    kprf_ref caller = frame[-1].target.context;

    if ((frame->function & TAG_GAP) && lane->is_recording) {
        caller = gaps_restore(lane, caller, frame->gap);
        frame->function &= ~TAG_GAP;
    }
    struct tagged_target found = tree_target(lane, caller, function, frame->target.style);
    frame->function &= ADDRESS_BITS | LASTING_TAGS;
    if (was_reset || !(frame->function & TAG_RESUMED))
        frame->function = (frame->function & ~TAG_SKIPPED) | TAG_PARTIAL;
    frame->function |= found.tags;
    frame->target.context = found.target.context;
    frame->start = 0;
    /* Another lane's spare may be gone. */
    if ((uintptr_t)((char *)frame->arc - mapping.base) >= mapping.cap)
        frame->arc = &lane->spare_arc;
    note_extent(lane, frame);
    if (frame->function & TAG_CUT)
        cut_enter(lane, frame, false);
    if (!(frame->function & (TAG_SILENT | TAG_SKIPPED)) &&
        ((struct kprf_context *)store_at(found.target.context))->next_timed != NEVER_TIMED)
        start_clock(lane, frame, since);
}

/* Its exits may be gone, or may have been for a while since the lane last looked. */
static const struct routine *demoted_routine(struct lane *lane, const struct frame *frame)
{
    const struct routine *routine = routines_of_frame(lane, frame);

    return routine && (routine->state != ROUTINE_TIMED || routine->demotion > lane->demotions_seen)
               ? routine
               : NULL;
}

uint64_t frames_first_demotion(struct lane *lane)
{
    uint64_t first = UINT64_MAX;

    for (const struct frame *frame = lane->top; frame > lane->stack->frames; frame--) {
        const struct routine *routine = demoted_routine(lane, frame);
        if (routine)
            first = MIN(first, routine->counted_tick);
    }
    return first;
}

void frames_drop_demoted(struct lane *lane)
{
    struct frame *kept = lane->stack->frames;
    const struct kept_gap *dropped = NULL;
    uint64_t signal_tag = 0;

    lane->stack->signal_depth = 0;
    for (struct frame *frame = kept + 1; frame <= lane->top; frame++) {
        const struct routine *routine = demoted_routine(lane, frame);
        const struct kept_gap *gap = frame->function & TAG_GAP ? frame->gap : NULL;
        gap = dropped ? gaps_join(dropped, 0, gap) : gap;
        dropped = routine ? gaps_join(gap, routine->start, NULL) : NULL;
        signal_tag |= frame->function & TAG_SIGNAL;
        if (routine)
            continue;
        *++kept = *frame;
        kept->function |= signal_tag | (gap ? TAG_GAP : 0);
        kept->gap = gap;
        if (signal_tag && !lane->stack->signal_depth)
            lane->stack->signal_depth = (uint32_t)(kept - lane->stack->frames);
        signal_tag = 0;
    }
    lane->top = kept;
    frames_refresh_limits(lane);
}

void frames_bind(struct lane *lane, uint64_t since)
{
    struct stack *stack = lane->stack;
    bool was_reset = stack->resets != lane->resets_seen;

    if (changes.demotions)
        frames_drop_demoted(lane);
    if (was_reset) {
        stack->deepest = 0;
        stack->low_water = UINTPTR_MAX;
        frames_refresh_limits(lane);
    }
    if (!lane->outer)
        stack->frames[0].target.context = lane->is_recording ? 0 : lane->idle;
    stack->counted_depth = stack->cut_depth = 0;
    for (struct frame *frame = stack->frames + 1; frame <= lane->top; frame++)
        bind_frame(lane, frame, was_reset, since);
    stack->resets = lane->resets_seen;
    lane->record->current = lane->top->target.context;
}

void frames_book_time(struct lane *lane, uint32_t depth, uint64_t began, uint64_t ended)
{
    kprf_ref context = lane->stack->frames[depth].target.context;

    if (context && ended > began && !lane->is_calibrating)
        ((struct kprf_context *)lane_at(lane, context))->overhead_ticks += ended - began;
}

void frames_book_overhead(struct lane *lane, uint64_t began)
{
    features_skip(lane);
    frames_book_time(lane, lane_depth(lane), began, frames_now(lane));
}
