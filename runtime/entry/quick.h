/* What a hook tries between its fast path and its slow one. Like the fast path this uses no lock,
 * system call or vector register, so the hooks of kprf-cc need not save those for it. All need the
 * fast path to be open. */
#ifndef KPRF_QUICK_H
#define KPRF_QUICK_H

#include "features/light/demotion.h"
#include "record/gaps.h"
#include "threads/counts.h"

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

/* Pops the frames at `sp` and those above them. False if the top is one that it cannot pop. */
INLINE bool quick_pop_down_to(struct lane *lane, uintptr_t sp, uint64_t now)
{
    for (bool is_last = false; !is_last;) {
        struct frame *top = lane->top;
        is_last = top->sp == sp && top[-1].sp != sp;
        if (unlikely(top->function & ~ADDRESS_BITS))
            return false;
        if (unlikely(!top->start))
            frame_publish(lane, top - 1, top[-1].target.context);
        else if (unlikely(!fast_pop_timed(lane, top, now, lane->watch)))
            return false;
    }
    return true;
}

/* Pops the frame of a call that went through, with those above it whose tail calls ended in code
 * without hooks. It may pop some and leave the rest to the slow path. */
INLINE bool quick_return(struct lane *lane, uintptr_t sp)
{
    fast_claim(lane, sp);
    const struct frame *own = lane->top;
    while (frame_has_left(own) && own->sp < sp)
        own--;
    bool done = own->sp == sp && own->target.style == KPRF_HOOKS_FENTRY &&
                quick_pop_down_to(lane, sp, lane->reads_clock ? arch_ticks() : 0);
    fast_release(lane);
    return done;
}

#endif
