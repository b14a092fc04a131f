/* What a hook tries between its fast path and its slow one. Like the fast path this uses no lock,
 * system call or vector register, so the hooks of kprf-cc need not save those for it. All need the
 * fast path to be open. */
#ifndef KPRF_QUICK_H
#define KPRF_QUICK_H

#include "features/light/counting.h"
#include "features/light/spots.h"
#include "record/gaps.h"
#include "record/origins.h"

#define QUICK_FAILED UINT64_MAX

/* Counts a call of a count-only function. */
INLINE bool quick_count(struct lane *lane, struct call call)
{
    if (!lane->counts_first)
        return false;
    fast_claim(lane, call.sp);
    const struct edge *edge = counting_edge(lane, call);
    bool is_jumped_to = origins_is_jumped_to(lane, &call);
    struct kprf_arc *arc = edge                                                   ? edge->arc
                           : call.hook_pc == lane->burst.stub_pc && !is_jumped_to ? lane->burst.arc
                                                                                  : NULL;
    bool done = arc && arcs_count_quickly(arc);
    if (unlikely(!done) && arc && (done = spots_want(lane, arc)))
        spots_enter(lane, &call);
    if (done || (!is_jumped_to && lane->top->sp != call.sp))
        origins_pass_jump(lane, &call);
    fast_release(lane);
    return done;
}

/* Passes by the exit of a function that is not timed, or ends a spot check. */
INLINE bool quick_pass_exit(struct lane *lane, struct call call)
{
    if (!lane->counts_first)
        return false;
    fast_claim(lane, call.sp);
    bool done = unlikely(spots_is_exit(lane, &call));
    if (done)
        spots_exit(lane);
    const struct edge *edge = untimed_edge(lane, exit_signature(call));
    if (edge)
        done = done || counting_has_patience(edge->site, 1);
    else /* Our frame for a tail call ends with an exit hook, whoever went through it. */
        done = call.style == KPRF_HOOKS_FENTRY && in_runtime(call.hook_pc) && changes.demotions &&
               lane->top->sp != call.sp && counting_goes_through(lane, call.sp);
    fast_release(lane);
    return done;
}

/* As slow_tail(), for a function that is not timed. */
INLINE uint64_t quick_tail(struct lane *lane, struct call call)
{
    uint64_t size = QUICK_FAILED;

    if (!lane->counts_first || lane->top->sp == call.sp ||
        (lane->top->sp < call.sp && frame_has_left(lane->top)))
        return size;
    fast_claim(lane, call.sp);
    const struct edge *edge = untimed_edge(lane, tail_signature(call));
    if (edge && counting_has_patience(edge->site, 2 + (int32_t)(edge->target.word / CACHE_LINE))) {
        size = edge->target.word;
        if (!size)
            counting_note_jump(lane, &call, edge->site->hook_pc);
    } else if (!edge && untimed_edge(lane, exit_signature(call))) {
        size = 0;
    }
    fast_release(lane);
    return size;
}

/* Pushes a call that has a gap. */
INLINE bool quick_enter(struct lane *lane, struct call call)
{
    if (!lane->shapes || lane->jumps->sp == call.sp)
        return false;
    fast_claim(lane, call.sp);
    struct call with_gap = call;
    bool done = false;
    for (size_t way = 0; way < SHAPE_WAYS && !done; way++)
        done = (with_gap.gap_hash = gaps_hash(lane, call, way)) && fast_push(lane, with_gap, false);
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

/* Whether a frame returns to the frame of ours that ends at `sp`. */
INLINE bool quick_went_through(const struct frame *frame, uintptr_t sp)
{
    const struct call call = {.call_site = frame->call_site, .sp = frame->sp};

    return tails_is_return(call.call_site) && (uintptr_t)(tails_slot_above(&call) + 1) == sp;
}

/* Pops the frame of a call that went through, if it is timed and so has one, with those above it
 * whose tail calls ended with no exit hook. It may pop some and leave the rest to the slow path. */
INLINE bool quick_return(struct lane *lane, uintptr_t sp)
{
    fast_claim(lane, sp);
    const struct frame *own = lane->top;
    while (frame_has_left(own) && own->sp < sp)
        own--;
    bool has_own = own->sp == sp;
    bool done = (has_own ? own->target.style == KPRF_HOOKS_FENTRY
                         : own < lane->top && own->sp > sp && quick_went_through(own + 1, sp)) &&
                quick_pop_down_to(lane, own[!has_own].sp, lane->reads_clock ? arch_ticks() : 0);
    fast_release(lane);
    return done;
}

#endif
