/* The fast path of kprf-cc's hooks on aarch64. It does what fentry.S and tails.S do by hand. */
#include "entry/hooks.h"

#ifdef __aarch64__

#include "entry/quick.h"

static bool enter(struct lane *lane, const uintptr_t *sp)
{
    const struct call call = {
        sp[-1], *sp, sp[-1], (uintptr_t)sp, .style = KPRF_HOOKS_FENTRY, .fp = sp[SAVED_FP_WORD]};

    if (lane->counts_first && lane->jumps->sp == call.sp)
        return false;
    if (quick_count(lane, call))
        return true;
    fast_claim(lane, call.sp);
    bool done = fast_push(lane, call, lane->times_all);
    fast_release(lane);
    return done;
}

static uint64_t leave_by_jump(struct lane *lane, const uintptr_t *sp, enum tail_kind kind)
{
    struct frame *top = lane->top;
    const struct frame *caller = top;

    top->tail = sp[-1];
    if (!tails_go_through(lane, tails_is_return(*sp) ? TAIL_CHAINED : kind)) {
        top->hook_pc = 0;
        return 0;
    }
    /* The frames between have made tail calls. */
    while (caller->sp == top->sp)
        caller--;
    uint64_t size = frame_cfa(caller) - (top->sp + FENTRY_FRAME_SIZE);
    return size && size % sizeof *sp == 0 && size <= TAILS_QUICK_COPY ? size : QUICK_FAILED;
}

/* For aarch64.S. As hooks_try_quickly(), which it tries last. */
uint64_t hooks_try_fast(const uintptr_t *sp, enum hook hook)
{
    if (!fast_is_open(load_relaxed(&gate.value)))
        return hooks_try_quickly(sp, hook);
    struct lane *lane = this_lane;
    if (hook == HOOK_FENTRY)
        return enter(lane, sp) ? 0 : hooks_try_quickly(sp, hook);
    if (lane->top->sp != (uintptr_t)sp || lane->top->function & ~ADDRESS_BITS)
        return hooks_try_quickly(sp, hook);
    if (hook == HOOK_RETURN)
        return quick_return(lane, (uintptr_t)sp) ? 0 : QUICK_FAILED;
    return leave_by_jump(lane, sp, hook == HOOK_TAIL_LOCAL ? TAIL_LOCAL : TAIL_ANY);
}

#endif
