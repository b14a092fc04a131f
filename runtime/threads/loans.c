#include "threads/loans.h"

#include "base/lock.h"
#include "record/frames.h"
#include "record/locate.h"
#include "record/ring.h"
#include "record/stacks.h"
#include "threads/acquire.h"
#include "threads/thread.h"

/* A frame may hold other stacks, as arrays. */
static bool lands_in_frame(struct registers frame, uintptr_t cfa, struct registers target)
{
    return target.sp == frame.sp || (target.sp > frame.sp && target.sp < cfa &&
                                     unwind_function_of(target.pc) == unwind_function_of(frame.pc));
}

static bool is_preemption(const struct call *call, struct registers target, struct loan *loan)
{
    const struct lane *lane = this_lane;
    bool is_in_handler = lane->outer || lane_is_busy(lane) || lane->stack->signal_depth;
    struct cursor cursor = locate_hook(call);

    for (struct registers frame = cursor.at; unwind_step(&cursor); frame = cursor.at) {
        if (cursor.interrupted && !loan->high) {
            /* A handler that ends with the switch has no frame left. */
            loan->high = frame.sp + 1;
            loan->interrupted_sp = cursor.at.sp;
        }
        if (!cursor.interrupted && lands_in_frame(frame, cursor.at.sp, target))
            return false;
        if (!is_in_handler && !loan->high && lane_depth(lane) > 0 &&
            cursor.at.sp >= frame_cfa(lane->top) &&
            locate_on_one_stack(lane, cursor.at.sp, lane->top->sp))
            return false;
    }
    if (cursor.reached_end)
        return loan->high;
    /* The walk broke off, in code without tables. */
    const struct lane *own = lanes_outermost();
    if (!loan->high && lane != own)
        loan->high = cursor.at.sp + 1;
    return loan->high &&
           (target.sp < own->stack->low_water || target.sp > own->stack->frames[0].sp);
}

/* A lane of the thread's that is not on loan, or whose stack has since been put to new use. */
static struct lane *find_spare(struct lane *own, const struct loan *loan)
{
    for (struct lane *lane = own->sibling; lane && lane != own; lane = lane->sibling) {
        if (!lane->loan.high)
            return lane;
        if (lane->loan.low < loan->high && loan->low < lane->loan.high) {
            lanes_close_frames(lane, lane->loan.since);
            lane->loan = (struct loan){0};
            lane->ticket = 0;
            return lane;
        }
    }
    struct lane *lane = lanes_create(own->thread, own->record);
    if (lane) {
        lane->sibling = own->sibling ? own->sibling : own;
        own->sibling = lane;
    }
    return lane;
}

static void go_over_to(struct lane *outermost, struct lane *innermost)
{
    outermost->is_charged = outermost->thread->lane->is_charged;
    outermost->thread->lane = outermost;
    this_lane = innermost;
    innermost->record->current = innermost->top->target.context;
    gate_move();
}

void loans_leave(const struct call *call, struct registers target)
{
    struct lane *own = gate.value > GATE_SHUT && !shield_is_up() ? lanes_outermost() : NULL;
    struct loan loan = {.low = call->sp};

    if (!own || own->thread->has_ended || !is_preemption(call, target, &loan))
        return;
    lock_write();
    struct lane *spare = find_spare(own, &loan);
    if (spare) {
        loan.innermost = this_lane;
        loan.since = frames_now(own);
        own->loan = loan;
        own->record->stack_switches += own->is_recording;
        go_over_to(spare, spare);
    }
    lock_release();
}

static struct lane *find_lent(const struct lane *own, uintptr_t sp)
{
    for (struct lane *lane = own->sibling; lane && lane != own; lane = lane->sibling) {
        const struct loan *loan = &lane->loan;
        if (loan->high && ((sp >= loan->low && sp < loan->high) || sp == loan->interrupted_sp))
            return lane;
    }
    return NULL;
}

bool loans_are_out(const struct lane *own)
{
    for (const struct lane *lane = own->sibling; lane && lane != own; lane = lane->sibling)
        if (lane->loan.high)
            return true;
    return false;
}

static void note_absence(struct lane *lane, uint64_t since, uint64_t until)
{
    if (!lane->absence.ticks) {
        lane->absence.closed_ticks = lane->closed_ticks;
        lane->ring.left_tick = since;
    }
    lane->absence.ticks += until - since;
    lane->absence.until = until;
}

bool loans_arrive(const struct call *call, uintptr_t sp)
{
    struct lane *own = gate.value > GATE_SHUT && !shield_is_up() ? lanes_outermost() : NULL;

    if (!own || !find_lent(own, sp))
        return false;
    struct lane *leaving = acquire_existing_lane(call);
    if (leaving) {
        stacks_park(leaving, frames_now(leaving));
        lanes_release(leaving);
    }
    lock_write();
    struct lane *lent = find_lent(lanes_outermost(), sp);
    if (lent) {
        for (struct lane *lane = lent; lane != lent->loan.innermost->inner; lane = lane->inner)
            note_absence(lane, lent->loan.since, frames_now(lent));
        go_over_to(lent, lent->loan.innermost);
        lent->loan = (struct loan){0};
    }
    lock_release();
    return lent != NULL;
}

void loans_settle(struct lane *lane)
{
    shield_raise();
    const struct absence absence = lane->absence;
    lane->absence = (struct absence){0};
    /* The pending hook was an exit, and it read the clock after the absence. */
    if (lane->closed_ticks - absence.closed_ticks >= absence.ticks &&
        lane_depth(lane) + 1 < lane->stack->capacity && lane->top[1].target.context) {
        struct kprf_context *closed = lane_at(lane, lane->top[1].target.context);
        closed->ticks -= MIN(closed->ticks, absence.ticks);
        lane->closed_ticks -= absence.ticks;
    }
    ring_note_absence(lane, &absence);
    for (struct frame *frame = lane->top; frame > lane->stack->frames; frame--) {
        struct kprf_context *context = lane_at(lane, frame->target.context);
        if (!frame->start || frame->start >= absence.until)
            continue;
        uint64_t start = MIN(frame->start + absence.ticks, absence.until);
        if (context->opened_at == frame->start)
            context->opened_at = start;
        frame->start = start;
    }
    shield_lower();
}
