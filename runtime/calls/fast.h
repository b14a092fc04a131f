/* The fast path of every hook in every mode: no lock, system call or vector register.
 * It returns false, having changed nothing, to pass a call on to the slow path. */
#ifndef KPRF_FAST_H
#define KPRF_FAST_H

#include "calls/estimate.h"
#include "calls/lane.h"
#include "calls/tally.h"

/* Arguments that are yet to be popped, or a small alloca, lower the exit's stack pointer. */
#define EXIT_SLACK 256

INLINE uint64_t edge_key(const struct frame *caller, uintptr_t sp)
{
    return (uint64_t)(caller->sp - sp) << 32 | caller->context;
}

INLINE struct edge *edge_set(const struct lane *lane, uint64_t key, uintptr_t function,
                             uintptr_t call_site)
{
    uint64_t hash = scatter((key + call_site) ^ (function << 12));

    return (struct edge *)((char *)lane->edges + (hash >> 32 & lane->edge_mask));
}

INLINE bool edge_is(const struct edge *edge, uint64_t key, uintptr_t function, uintptr_t call_site)
{
    return edge->key == key && edge->function == function && edge->call_site == call_site;
}

INLINE bool frame_exits_here(const struct frame *frame, struct call call, bool is_fentry)
{
    if (is_fentry)
        return frame->sp == call.sp;
    /* A function may jump to the exit hook, once its own frame is gone. */
    uintptr_t sp = call.hook_pc == call.call_site ? frame_cfa(frame) : frame->sp;
    return frame->call_site == call.call_site && sp - call.sp <= EXIT_SLACK;
}

INLINE struct frame *frame_prepare(struct lane *lane, struct call call, const struct edge *edge)
{
    struct frame *frame = lane->top + 1;

    frame->sp = call.sp;
    frame->function = call.function;
    frame->call_site = call.call_site;
    frame->hook_pc = call.hook_pc;
    frame->context = edge->context;
    frame->size = edge->frame_size;
    return frame;
}

INLINE void frame_publish(struct lane *lane, struct frame *top)
{
    signal_fence();
    lane->top = top;
    lane->thread->current = top->context;
}

INLINE bool fast_push(struct lane *lane, struct call call)
{
    uint64_t key = edge_key(lane->top, call.sp);
    const struct edge *edge = edge_set(lane, key, call.function, call.call_site);

    if (unlikely(!edge_is(edge, key, call.function, call.call_site)) &&
        !edge_is(++edge, key, call.function, call.call_site))
        return false;
    if (unlikely(lane->top >= lane->deepest || call.sp < lane->low_water))
        return false;
    struct kprf_context *context = lane_at(lane, edge->context);
    struct frame *frame = frame_prepare(lane, call, edge);
    frame->start = 0;
    frame_publish(lane, frame);
    if (context->calls++ >= context->next_timed) {
        frame->mark = lane->closed_ticks;
        signal_fence();
        context->opened_at = frame->start = arch_ticks();
    }
    return true;
}

INLINE bool fast_pop_timed(struct lane *lane, struct frame *frame)
{
    uint64_t now = arch_ticks(), total = now - frame->start;
    struct kprf_context *context = lane_at(lane, frame->context);
    struct kprf_tally *tally = lane_at(lane, context->tally);
    unsigned bucket = tally_bucket(total);
    kprf_ref page = tally->pages[bucket / KPRF_BUCKETS_PER_PAGE];

    if (unlikely(!page || (lane->tiny_ticks && estimate_is_due(context, lane->tiny_ticks)))) {
        lane->exit_tick = now;
        return false;
    }
    uint64_t callees = lane->closed_ticks - frame->mark;
    context->opened_at = 0;
    frame_publish(lane, frame - 1);
    context->ticks += total;
    lane->closed_ticks = frame->mark + total;
    lane->thread->last_tick = now;
    tally_add(tally, lane_at(lane, page), bucket, total, total - MIN(callees, total));
    if (context->estimate)
        estimate_review(lane, context, total);
    return true;
}

INLINE bool fast_pop(struct lane *lane, struct call call, bool is_fentry)
{
    struct frame *frame = lane->top;

    if (unlikely((is_fentry ? frame->function > ADDRESS_BITS : frame->function != call.function) ||
                 !frame_exits_here(frame, call, is_fentry)))
        return false;
    if (frame->start)
        return fast_pop_timed(lane, frame);
    frame_publish(lane, frame - 1);
    return true;
}

INLINE bool fast_hook(struct call call, bool is_entry, bool is_fentry)
{
    /* The gate comes first, as an ifunc resolver runs before TLS is set up. */
    uintptr_t ticket = load_relaxed(&gate.value);

    if (unlikely(ticket <= GATE_SHUT))
        return ticket == GATE_SHUT;
    struct lane *lane = this_lane;
    if (unlikely(lane->ticket != ticket))
        return false;
    lane->ticket = call.sp;
    signal_fence();
    bool done = is_entry ? fast_push(lane, call) : fast_pop(lane, call, is_fentry);
    signal_fence();
    lane->ticket = ticket;
    return done;
}

#endif
