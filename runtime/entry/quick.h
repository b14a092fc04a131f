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

/* The arc of a count-only call that is known by more than its return address, or NULL. */
INLINE struct kprf_arc *quick_arc(struct lane *lane, struct call call)
{
    bool is_noted = lane->jump.sp == call.sp && lane->jump.call_site == call.call_site;

    if (is_noted || tails_is_return(call.call_site)) {
        struct call by_jump = call;
        by_jump.call_site = is_noted ? lane->jump.address : *tails_slot_above(&call);
        const struct edge *edge = untimed_edge(lane, counted_signature(lane, by_jump));
        if (edge || is_noted)
            return edge ? edge->arc : NULL;
    }
    uint64_t key = origins_trail_key(&call);
    const struct trail *trail = lane->trails && !lane->salt ? origins_trail_for(lane, key) : NULL;
    return trail && trail->key == key && trail->site->state != ROUTINE_TIMED &&
                   origins_follow(trail, call.sp)
               ? trail->arc
               : NULL;
}

/* Counts a call of a count-only function. A frame at the same place may have jumped here. */
INLINE bool quick_count(struct lane *lane, struct call call)
{
    if (!lane->counts_first || (call.style == KPRF_HOOKS_FENTRY && lane->top->sp == call.sp))
        return false;
    fast_claim(lane, call.sp);
    const struct edge *edge =
        lane->jump.sp == call.sp ? NULL : untimed_edge(lane, counted_signature(lane, call));
    struct kprf_arc *arc = edge                                  ? edge->arc
                           : call.hook_pc == lane->burst.stub_pc ? lane->burst.arc
                                                                 : quick_arc(lane, call);
    bool done = arc && arcs_count_quickly(arc);
    if (unlikely(!done) && arc && (done = spots_want(lane, arc)))
        spots_enter(lane, &call);
    if ((done || lane->jump.call_site != call.call_site) && lane->jump.sp == call.sp)
        origins_drop_jump(lane);
    fast_release(lane);
    return done;
}

/* False once, when the site has become worth patching. */
INLINE bool quick_has_patience(struct site *site, int32_t weight)
{
    return site->patience <= 0 || (site->patience -= weight) > 0;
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
        done = done || quick_has_patience(edge->site, 1);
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

    if (!lane->counts_first || lane->top->sp == call.sp)
        return size;
    fast_claim(lane, call.sp);
    const struct edge *edge = untimed_edge(lane, tail_signature(call));
    if (edge && quick_has_patience(edge->site, 2 + (int32_t)(edge->target.word / CACHE_LINE))) {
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
