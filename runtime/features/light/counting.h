/* The slow path of the hooks of a function that is not timed. Each of these returns false if the
 * function is timed. Otherwise it does all that the hook has to, and leaves an edge by which the
 * next such call can do without it.
 *
 * The caller has acquired the lane. `call` is as the hook saw it, so its `hook_pc` may be in a
 * stub. */
#ifndef KPRF_COUNTING_H
#define KPRF_COUNTING_H

#include "features/light/patcher.h"
#include "record/fast.h"
#include "record/origins.h"
#include "record/tails.h"
#include "threads/counts.h"

/* `is_stable` is from unload_check(). */
bool counting_enter(struct lane *lane, const struct call *call, bool is_stable);
bool counting_exit(struct lane *lane, const struct call *call);

/* `target` is where a jump through a register goes, or 0. Sets the size to copy, as slow_tail()
 * returns it. */
bool counting_tail(struct lane *lane, const struct call *call, uintptr_t target, uint64_t *size);

/* The call as it would be without stubs. */
struct call counting_plain_call(const struct call *call);

/* False once, when the site has become worth patching. */
INLINE bool counting_has_patience(struct site *site, int32_t weight)
{
    return site->patience <= 0 || (site->patience -= weight) > 0;
}

INLINE struct edge *counting_edge_by(const struct lane *lane, struct call call, uintptr_t from)
{
    call.call_site = from;
    return untimed_edge(lane, counted_signature(lane, call));
}

/* The edge of a count-only call, by the jump that led to it, its return address or its trail. */
INLINE struct edge *counting_edge(const struct lane *lane, struct call call)
{
    const struct frame *top = lane->top;
    bool is_through = tails_is_return(call.call_site);

    /* A timed call has jumped here. Unless our frame's exit will end it, the slow path must. */
    if (call.style == KPRF_HOOKS_FENTRY && top->sp == call.sp)
        return is_through && frame_has_left(top) && top->call_site == call.call_site
                   ? counting_edge_by(lane, call, top->tail + TAILS_JUMP_OFFSET)
                   : NULL;
    if (origins_is_jumped_to(lane, &call))
        return counting_edge_by(lane, call, lane->jumps->address);
    struct edge *edge = counting_edge_by(lane, call, call.call_site);
    if (!edge && is_through)
        edge = counting_edge_by(lane, call, *tails_slot_above(&call));
    return edge || !lane->trails || lane->salt ? edge : origins_by_trail(lane, &call);
}

/* A count-only function's tail call goes through our frame, which names the jump for whatever is
 * called next. Far below the nearest timed call it does not, or a recursion would need more stack.
 */
#define COUNTING_DEEPEST_THROUGH ((uintptr_t)64 * 1024)

INLINE bool counting_goes_through(const struct lane *lane, uintptr_t sp)
{
    return lane->top->sp - sp < COUNTING_DEEPEST_THROUGH;
}

/* For a tail call that does not go through our frame. If its function returns to one, that is made
 * to name the jump. Otherwise the lane does. */
INLINE void counting_note_jump(struct lane *lane, const struct call *call, uintptr_t hook_pc)
{
    if (!tails_is_return(call->call_site)) {
        /* A stub might take the callee for the one that its return address names. */
        if (*patcher_guard_mark(call->call_site))
            counts_close();
        origins_note_jump(lane,
                          (struct jump){call->sp, call->call_site, hook_pc + TAILS_JUMP_OFFSET,
                                        tails_registers(call->sp)});
        return;
    }
    uintptr_t *slot = tails_slot_above(call);
    *slot = hook_pc + TAILS_JUMP_OFFSET;
    if (lane->top->sp == (uintptr_t)(slot + 1))
        lane->top->tail = hook_pc;
}

#endif
