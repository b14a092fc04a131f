/* The fast path of every hook in every mode: no lock, system call or vector register. A
 * context's `next_timed` decides whether a call reads the clock, and that is all that the
 * modes differ in. fentry.S does the same as this file, in fewer registers. */
#ifndef KPRF_FAST_H
#define KPRF_FAST_H

#include "file/store.h"
#include "record/ring.h"
#include "record/routines.h"
#include "record/spread.h"

/* Arguments that are yet to be popped, or a small alloca, lower the exit's stack pointer. */
#define EXIT_SLACK 256

#define EDGE_MULTIPLIER 0x61c88647
#define EDGE_STRIDE 8 /* so that neighbouring contexts have neighbouring sets */

/* Sets the signature of an exit or a tail call apart from that of any call. */
#define EXIT_MARK 3

/* As lane_at(), for a reference that is ours or has been checked. */
INLINE void *fast_at(const struct lane *lane, kprf_ref ref)
{
    return lane->base + (size_t)ref * KPRF_REF_UNIT;
}

INLINE uint64_t hook_hash(struct call call)
{
    return scatter(call.call_site * EDGE_MULTIPLIER + call.function + call.gap_hash) +
           call.hook_pc * 8;
}

INLINE uint64_t call_hash(const struct frame *caller, struct call call)
{
    return hook_hash(call) - call.sp + caller->sp + caller->tail * 8;
}

INLINE uint64_t edge_signature(const struct frame *caller, struct call call)
{
    return call_hash(caller, call) + caller->target.word;
}

/* Some CPUs hold back all later loads until they know the address of a store, here the one that
 * counts the call. So the values loaded from `caller` are only added, which is quick. */
INLINE uint64_t edge_place(const struct frame *caller, struct call call)
{
    return call_hash(caller, call) + (uint64_t)caller->target.context * EDGE_STRIDE;
}

INLINE struct edge *edge_set(const struct lane *lane, uint64_t place)
{
    return (struct edge *)((char *)lane->edges + (place & lane->edge_mask));
}

/* The hooks of a function that is not timed have edges too, which no frame has a part in. Each of
 * these signatures is its own place. */
INLINE uint64_t counted_signature(const struct lane *lane, struct call call)
{
    return hook_hash(call) + lane->salt;
}

INLINE uint64_t exit_signature(struct call call)
{
    /* A hook that was jumped to has its function's return address, so only the function tells. */
    return (call.hook_pc == call.call_site ? call.function : call.hook_pc) * 8 + EXIT_MARK;
}

INLINE uint64_t tail_signature(struct call call)
{
    return hook_hash(call) + scatter(call.sp) + EXIT_MARK;
}

/* NULL if there is none, or if its function is timed again. */
INLINE struct edge *untimed_edge(const struct lane *lane, uint64_t signature)
{
    struct edge *edge = edge_set(lane, signature);

    if (unlikely(edge->signature != signature) && (++edge)->signature != signature)
        return NULL;
    return likely(load_relaxed(&edge->site->state) != ROUTINE_TIMED) ? edge : NULL;
}

INLINE bool frame_exits_here(const struct frame *frame, struct call call)
{
    /* A function may jump to the exit hook, once its own frame is gone. */
    if (call.hook_pc == call.call_site)
        return frame_cfa(frame) == call.sp;
    return likely(frame->sp == call.sp) ||
           (frame->sp - call.sp <= EXIT_SLACK && frame->call_site == call.call_site);
}

INLINE bool frame_is_exiting(const struct frame *frame, struct call call)
{
    return likely(frame->function == call.function) && frame_exits_here(frame, call);
}

INLINE struct frame *frame_prepare(struct frame *caller, struct call call)
{
    struct frame *frame = caller + 1;

    frame->sp = call.sp;
    frame->function = call.function;
    frame->call_site = call.call_site;
    frame->hook_pc = call.hook_pc;
    frame->tail = 0;
    return frame;
}

INLINE void frame_publish(struct lane *lane, struct frame *top, kprf_ref context)
{
    signal_fence();
    lane->top = top;
    lane->record->current = context;
}

/* An ifunc resolver runs before TLS is set up, so the lane is touched only once the gate is odd. */
INLINE bool fast_is_open(uintptr_t ticket)
{
    return likely(ticket % 2) && likely(this_lane->ticket == ticket);
}

/* Marks the lane busy, so that a signal handler that interrupts the hook takes another. */
INLINE void fast_claim(struct lane *lane, uintptr_t sp)
{
    lane->ticket = sp;
    signal_fence();
}

INLINE void fast_release(struct lane *lane)
{
    signal_fence();
    lane->ticket = lane->gate;
}

/* Pushes a frame and counts the call. Returns false, having changed nothing, if the call needs the
 * slow path.
 *
 * Reading the clock takes long, but the CPU can do other work meanwhile. So if every call is
 * timed anyway (`times_all`), the reading starts first and the rest of the hook overlaps it. */
INLINE bool fast_push(struct lane *lane, struct call call, bool times_all)
{
    uint64_t now = times_all ? arch_ticks() : 0;
    struct frame *caller = lane->top;

    if (unlikely(caller >= lane->deepest || call.sp < lane->low_water ||
                 load_relaxed(&((const struct kprf_header *)lane->base)->is_asked)))
        return false;
    uint64_t signature = edge_signature(caller, call);
    const struct edge *edge = edge_set(lane, edge_place(caller, call));
    struct frame *frame = frame_prepare(caller, call);
    if (unlikely(edge->signature != signature) && (++edge)->signature != signature)
        return false;
    if (!times_all && unlikely(load_relaxed(&edge->site->state) != ROUTINE_TIMED))
        return false;
    kprf_ref ref = load_relaxed(&edge->target.context);
    struct kprf_context *context = fast_at(lane, ref);
    frame->target = edge->target;
    frame->arc = edge->arc;
    frame_publish(lane, frame, ref);
    frame->arc->calls++;
    bool is_timed = context->calls++ >= context->next_timed;
    if (times_all ? likely(is_timed) : unlikely(is_timed)) {
        frame->mark = lane->closed_ticks;
        signal_fence();
        context->opened_at = frame->start = times_all ? now : arch_ticks();
    }
    return true;
}

/* Pops an untimed frame. That is one change of `top`, so the lane need not be claimed. */
INLINE void fast_pop_untimed(struct lane *lane, const struct frame *frame)
{
    kprf_ref caller = frame[-1].target.context;

    if (!arch_subtract_at_once(&lane->top, sizeof *frame)) {
        fast_claim(lane, CALLER_SP());
        lane->top--;
        fast_release(lane);
    }
    lane->record->current = caller;
}

/* Pops a timed frame. False, having changed nothing, if that needs a new record. */
INLINE bool fast_pop_timed(struct lane *lane, struct frame *frame, uint64_t now, enum watch watch)
{
    bool is_watched = watch == WATCH_ANYTHING;
    uint64_t start = frame->start, total = now - start;
    struct kprf_context *context = fast_at(lane, frame->target.context);
    struct kprf_thread *thread = lane->record;
    kprf_ref tally = load_relaxed(&context->tally), pending = load_relaxed(&thread->pending_bucket);

    if (unlikely(!store_holds(tally) || !store_holds(pending)))
        return false;
    struct kprf_tally *spread = fast_at(lane, tally);
    uint64_t bucket = spread_bucket(total);
    kprf_ref page = spread->pages[bucket / KPRF_BUCKETS_PER_PAGE];

    if (unlikely(!page))
        return false;
    if (is_watched && unlikely(spread->recent_calls + 1 >= lane->review_after))
        return false;
    if ((watch == WATCH_RING || (is_watched && lane->ring.is_on)) && !ring_is_ready(lane, total))
        return false;
    thread->last_tick = now;
    context->opened_at = frame->start = 0;
    signal_fence();
    lane->top = frame - 1;
    thread->current = frame[-1].target.context;
    context->ticks += total;
    frame->arc->ticks += total;
    /* Its callees have raised `closed_ticks` by their time since `mark`; the rest is its own. */
    uint64_t closed = frame->mark + total, self = closed - lane->closed_ticks;
    lane->closed_ticks = closed;
    ++*(uint64_t *)fast_at(lane, pending);
    thread->pending_bucket = page + (kprf_ref)(bucket % KPRF_BUCKETS_PER_PAGE);
    spread_widen(spread, total, self);
    if (is_watched)
        spread_add_recent(spread, total);
    if (watch == WATCH_RING || (is_watched && lane->ring.is_on))
        ring_note(lane, frame, start, total);
    return true;
}

#endif
