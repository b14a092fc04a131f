/* What a hook tries between its fast path and its slow one. Like the fast path this uses no lock,
 * system call or vector register, so the hooks of kprf-cc need not save those for it. All need the
 * fast path to be open. */
#ifndef KPRF_QUICK_H
#define KPRF_QUICK_H

#include "features/demotion.h"
#include "record/gaps.h"
#include "record/tails.h"
#include "threads/counts.h"

/* A caller's frame is copied for a tail call with no second look, up to this size. */
#define QUICK_COPY 1024
#define QUICK_FAILED UINT64_MAX

/* Handles a site of a count-only function that could not be patched. */
INLINE bool quick_count(uintptr_t hook_pc)
{
    uint64_t kept = load_relaxed(demotion_kept_site(hook_pc)), slot = kept >> KEPT_SLOT_SHIFT;

    if (kept - (slot << KEPT_SLOT_SHIFT) != hook_pc)
        return false;
    kprf_count *counts = load_relaxed(&own_counts);
    if (slot && counts)
        arch_increment(&counts[slot - 1]);
    return !slot || counts;
}

/* Pushes a call that has a gap. */
INLINE bool quick_enter(struct lane *lane, struct call call)
{
    if (!lane->shapes)
        return false;
    fast_claim(lane, call.sp);
    call.gap_hash = gaps_hash(lane, call);
    bool done = call.gap_hash && fast_push(lane, call, false);
    fast_release(lane);
    return done;
}

INLINE bool is_plain_at(const struct frame *frame, uintptr_t sp)
{
    return frame->sp == sp && !(frame->function & ~ADDRESS_BITS) &&
           frame->target.style == KPRF_HOOKS_FENTRY;
}

/* Pops a call together with those that ended in tail calls, above it and below. It may pop some
 * and leave the rest to the slow path. */
INLINE bool quick_return(struct lane *lane, uintptr_t sp)
{
    fast_claim(lane, sp);
    const struct frame *own = lane->top;
    uint64_t now = 0;
    while (frame_has_left(own) && own->sp < sp)
        own--;
    bool done = is_plain_at(own, sp);
    while (done && (lane->top >= own || (frame_has_left(lane->top) && lane->top->sp == sp))) {
        struct frame *top = lane->top;
        if (top->function & ~ADDRESS_BITS)
            done = false;
        else if (top->start)
            done = fast_pop_timed(lane, top, now ? now : (now = arch_ticks()), lane->watch);
        else
            frame_publish(lane, top - 1, top[-1].target.context);
    }
    fast_release(lane);
    return done;
}

/* As slow_tail(), or QUICK_FAILED. */
INLINE uint64_t quick_tail(struct lane *lane, uintptr_t sp, enum tail_kind kind)
{
    struct frame *top = lane->top;
    const struct frame *caller = top - 1;

    if (!is_plain_at(top, sp))
        return QUICK_FAILED;
    if (!tails_go_through(lane, kind))
        return top->hook_pc = 0;
    while (frame_has_left(caller) && caller->sp == sp)
        caller--;
    uint64_t size = frame_cfa(caller) - frame_cfa(top);
    if (size == 0 || size > (kind == TAIL_LIBC ? INT32_MAX : QUICK_COPY) || size % sizeof sp)
        return QUICK_FAILED;
    return kind == TAIL_LIBC ? MIN(size, TAILS_LIBC_ARGUMENTS) : size;
}

#endif
