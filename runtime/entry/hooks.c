/* The hooks of -finstrument-functions, and the parts of kprf-cc's that are in C. Every call
 * from the first two is a tail call, so that the common paths save no registers, and so that each
 * function sees the hook's own return address and stack pointer. */
#include "entry/hooks.h"

#include "base/config.h"
#include "base/lock.h"
#include "base/work_stack.h"
#include "entry/quick.h"
#include "entry/slow.h"
#include "features/light/patcher.h"
#include "record/feature.h"

#define HOT __attribute__((aligned(64)))
#define CALL_OF(function, call_site)                                                   \
    {                                                                                  \
        (uintptr_t)(function), arch_code_address((uintptr_t)(call_site)), CALLER_PC(), \
            CALLER_SP(), .style = KPRF_HOOKS_CYG                                       \
    }

INLINE bool is_shut(uintptr_t ticket)
{
    return ticket == GATE_SHUT && !config.sheds_hooks;
}

#define SHED_BITS 12
#define SHED_EVERY 64

/* With KPRF_MODE=off, true for every so many calls with one key. Threads may race, harmlessly. */
INLINE bool shed_is_due(uintptr_t key)
{
    static uint8_t hits[1 << SHED_BITS];

    return ++hits[scatter(key) >> (64 - SHED_BITS)] % SHED_EVERY == 0;
}

static void shed_site(const struct call *call)
{
    if (shield_is_up())
        return;
    lock_write();
    patcher_shed(call, (uintptr_t)hooks_exit);
    lock_release();
}

/* A hook that was jumped to has its function's return address, so only the function tells. */
INLINE uintptr_t site_key(const struct call *call)
{
    return call->hook_pc == call->call_site ? call->function : call->hook_pc;
}

static NOINLINE void enter_slowly(void *function, void *call_site)
{
    struct call call = CALL_OF(function, call_site);
    uintptr_t ticket = load_relaxed(&gate.value);

    call.fp = CALLER_FP();
    if (ticket == GATE_SHUT) {
        if (shed_is_due(call.hook_pc))
            ON_WORK_STACK(shed_site, &call);
    } else if (!fast_is_open(ticket) ||
               !(quick_count(this_lane, call) || quick_enter(this_lane, call))) {
        ON_WORK_STACK(slow_enter, &call);
    }
}

static NOINLINE void exit_slowly(void *function, void *call_site)
{
    const struct call call = CALL_OF(function, call_site);
    uintptr_t ticket = load_relaxed(&gate.value);

    if (ticket == GATE_SHUT) {
        if (shed_is_due(site_key(&call)))
            ON_WORK_STACK(shed_site, &call);
    } else if (!fast_is_open(ticket) || !quick_pass_exit(this_lane, call)) {
        ON_WORK_STACK(slow_exit, &call);
    }
}

INLINE void enter(void *function, void *call_site, struct lane *lane, bool times_all)
{
    const struct call call = CALL_OF(function, call_site);

    fast_claim(lane, call.sp);
    bool done = fast_push(lane, call, times_all);
    fast_release(lane);
    if (unlikely(!done))
        enter_slowly(function, call_site);
}

static HOT NOINLINE void enter_timed(void *function, void *call_site, struct lane *lane)
{
    enter(function, call_site, lane, true);
}

static HOT NOINLINE void enter_untimed(void *function, void *call_site, struct lane *lane)
{
    enter(function, call_site, lane, false);
}

INLINE void enter_counted(void *function, void *call_site, struct lane *lane)
{
    const struct call call = CALL_OF(function, call_site);

    fast_claim(lane, call.sp);
    const struct edge *edge = untimed_edge(lane, counted_signature(lane, call));
    bool done = edge && arcs_count_quickly(edge->arc);
    fast_release(lane);
    if (unlikely(!done))
        enter_untimed(function, call_site, lane);
}

HOT void __cyg_profile_func_enter(void *function, void *call_site)
{
    uintptr_t ticket = load_relaxed(&gate.value);

    if (unlikely(!fast_is_open(ticket))) {
        if (!is_shut(ticket))
            enter_slowly(function, call_site);
    } else if (unlikely(this_lane->times_all)) {
        enter_timed(function, call_site, this_lane);
    } else if (this_lane->counts_first) {
        enter_counted(function, call_site, this_lane);
    } else {
        enter_untimed(function, call_site, this_lane);
    }
}

INLINE void exit_timed(void *function, void *call_site, struct lane *lane, enum watch watch)
{
    const struct call call = CALL_OF(function, call_site);

    fast_claim(lane, call.sp);
    struct frame *frame = lane->top;
    if (unlikely(!frame_is_exiting(frame, call))) {
        fast_release(lane);
        exit_slowly(function, call_site);
        return;
    }
    uint64_t now = arch_ticks();
    if (likely(fast_pop_timed(lane, frame, now, watch)))
        fast_release(lane);
    else
        ON_WORK_STACK(slow_finish_exit, lane, now);
}

static NOINLINE void exit_watched(void *function, void *call_site, struct lane *lane)
{
    exit_timed(function, call_site, lane, WATCH_ANYTHING);
}

static HOT NOINLINE void exit_into_ring(void *function, void *call_site, struct lane *lane)
{
    exit_timed(function, call_site, lane, WATCH_RING);
}

HOT void __cyg_profile_func_exit(void *function, void *call_site)
{
    uintptr_t ticket = load_relaxed(&gate.value);

    if (unlikely(!fast_is_open(ticket))) {
        if (!is_shut(ticket))
            exit_slowly(function, call_site);
        return;
    }
    struct lane *lane = this_lane;
    const struct frame *frame = lane->top;
    if (likely(!frame->start)) {
        if (likely(frame_is_exiting(frame, (struct call)CALL_OF(function, call_site))))
            fast_pop_untimed(lane, frame);
        else
            exit_slowly(function, call_site);
    } else if (!lane->watch) {
        exit_timed(function, call_site, lane, WATCH_NOTHING);
    } else if (lane->watch == WATCH_RING) {
        exit_into_ring(function, call_site, lane);
    } else {
        exit_watched(function, call_site, lane);
    }
}

static NOINLINE bool pop_watched_or_chained(struct lane *lane, uint64_t now)
{
    return quick_pop_down_to(lane, lane->top->sp, now);
}

uint64_t hooks_return_timed(struct lane *lane, uint64_t now)
{
    struct frame *top = lane->top;
    bool is_alone = likely(top[-1].sp != top->sp) && likely(!lane->watch);

    if (unlikely(!(is_alone ? fast_pop_timed(lane, top, now, WATCH_NOTHING)
                            : pop_watched_or_chained(lane, now))))
        return now;
    fast_release(lane);
    return 0;
}

/* Just below `sp` is the hook's return address, and at it the function's. */
INLINE struct call fentry_call(const uintptr_t *sp, enum hook hook)
{
    uintptr_t hook_pc = sp[-1];

    return (struct call){hook == HOOK_FENTRY ? hook_pc : 0,
                         *sp,
                         hook_pc,
                         (uintptr_t)sp,
                         .style = KPRF_HOOKS_FENTRY,
                         .fp = sp[SAVED_FP_WORD]};
}

INLINE enum tail_kind tail_kind_of(const struct call *call, enum hook hook)
{
    if (tails_is_return(call->call_site))
        return TAIL_CHAINED;
    return hook == HOOK_TAIL_LOCAL ? TAIL_LOCAL : TAIL_ANY;
}

uint64_t hooks_try_quickly(const uintptr_t *sp, enum hook hook)
{
    const struct call call = fentry_call(sp, hook);
    uintptr_t ticket = load_relaxed(&gate.value);

    if (ticket == GATE_SHUT)
        return config.sheds_hooks && shed_is_due(call.hook_pc) ? QUICK_FAILED : 0;
    if (!fast_is_open(ticket))
        return QUICK_FAILED;
    if (hook == HOOK_FENTRY)
        return quick_count(this_lane, call) || quick_enter(this_lane, call) ? 0 : QUICK_FAILED;
    if (hook != HOOK_RETURN)
        return quick_tail(this_lane, call);
    return quick_pass_exit(this_lane, call) || quick_return(this_lane, call.sp) ? 0 : QUICK_FAILED;
}

uint64_t hooks_go_slowly(const uintptr_t *sp, enum hook hook)
{
    struct call call = fentry_call(sp, hook);

    call.vectors = (const uint64_t *)CALLER_SP();
    if (gate.value == GATE_SHUT) {
        if (config.sheds_hooks)
            shed_site(&call);
    } else if (hook == HOOK_FENTRY) {
        slow_enter(&call);
    } else if (hook == HOOK_RETURN) {
        slow_exit(&call);
    } else {
        return slow_tail(&call, tail_kind_of(&call, hook));
    }
    return 0;
}

static void tell_addresses(void)
{
    extern HIDDEN const char tails_relay_start[], tails_relay_end[];

    tails_returns =
        (struct tails_returns){(uintptr_t)tails_relay_start, (uintptr_t)tails_relay_end};
    patcher_exit_hook = (uintptr_t)hooks_exit;
}

struct feature hooks_feature = {.configure = tell_addresses};

static void enter_hook(void *function, void *call_site)
    __attribute__((alias("__cyg_profile_func_enter")));

/* In `light` a wrapper mostly has a gap above it, so that is tried first. */
void hooks_enter(void *function, void *call_site)
{
    if (!fast_is_open(load_relaxed(&gate.value)) ||
        !quick_enter(this_lane, (struct call)CALL_OF(function, call_site)))
        enter_hook(function, call_site);
}

void hooks_exit(void *function, void *call_site) __attribute__((alias("__cyg_profile_func_exit")));

ALSO_AS_GLIBC(__cyg_profile_func_enter, ARCH_GLIBC_VERSION);
ALSO_AS_GLIBC(__cyg_profile_func_exit, ARCH_GLIBC_VERSION);

#define CHECK_OFFSET(type, field, offset) \
    _Static_assert(offsetof(struct type, field) == (offset), #field)
CHECK_OFFSET(edge, target, EDGE_TARGET);
CHECK_OFFSET(edge, arc, EDGE_ARC);
CHECK_OFFSET(edge, site, EDGE_SITE);
CHECK_OFFSET(site, state, SITE_STATE);
CHECK_OFFSET(site, patience, SITE_PATIENCE);
CHECK_OFFSET(kprf_arc, counted, ARC_COUNTDOWN);
CHECK_OFFSET(kprf_arc, calls, ARC_CALLS);
CHECK_OFFSET(frame, arc, FRAME_ARC);
CHECK_OFFSET(frame, tail, FRAME_TAIL);
CHECK_OFFSET(lane, salt, LANE_SALT);
CHECK_OFFSET(lane, counts_first, LANE_COUNTS_FIRST);
CHECK_OFFSET(lane, jumps[0].sp, LANE_JUMP_SP);
CHECK_OFFSET(lane, burst.sp, LANE_SPOT_SP);
CHECK_OFFSET(lane, ticket, LANE_TICKET);
CHECK_OFFSET(lane, top, LANE_TOP);
CHECK_OFFSET(lane, deepest, LANE_DEEPEST);
CHECK_OFFSET(lane, low_water, LANE_LOW_WATER);
CHECK_OFFSET(lane, edges, LANE_EDGES);
CHECK_OFFSET(lane, edge_mask, LANE_EDGE_MASK);
CHECK_OFFSET(lane, base, LANE_BASE);
CHECK_OFFSET(lane, record, LANE_RECORD);
CHECK_OFFSET(lane, closed_ticks, LANE_CLOSED_TICKS);
CHECK_OFFSET(lane, gate, LANE_GATE);
CHECK_OFFSET(lane, through_limit, LANE_THROUGH_LIMIT);
CHECK_OFFSET(lane, goes_through, LANE_GOES_THROUGH);
CHECK_OFFSET(lane, local_goes_through, LANE_LOCAL_GOES_THROUGH);
CHECK_OFFSET(lane, times_all, LANE_TIMES_ALL);
CHECK_OFFSET(frame, sp, FRAME_SP);
CHECK_OFFSET(frame, function, FRAME_FUNCTION);
CHECK_OFFSET(frame, call_site, FRAME_CALL_SITE);
CHECK_OFFSET(frame, hook_pc, FRAME_HOOK_PC);
CHECK_OFFSET(frame, target, FRAME_TARGET);
CHECK_OFFSET(frame, start, FRAME_START);
CHECK_OFFSET(frame, mark, FRAME_MARK);
CHECK_OFFSET(kprf_context, calls, CONTEXT_CALLS);
CHECK_OFFSET(kprf_context, next_timed, CONTEXT_NEXT_TIMED);
CHECK_OFFSET(kprf_context, opened_at, CONTEXT_OPENED_AT);
CHECK_OFFSET(kprf_header, is_asked, HEADER_IS_ASKED);
CHECK_OFFSET(kprf_thread, current, THREAD_CURRENT);
_Static_assert(sizeof(struct edge) == EDGE_SIZE && sizeof(struct frame) == FRAME_SIZE, "sizes");
_Static_assert(offsetof(struct frame, target.context) == FRAME_CONTEXT, "context");
_Static_assert(TAG(0) == UINT64_C(1) << 8 * (FRAME_TAGS - FRAME_FUNCTION), "tags");
_Static_assert(HASH_MULTIPLIER == EDGE_MULTIPLIER && HASH_STRIDE == EDGE_STRIDE &&
                   HASH_SCATTER == SCATTER_MULTIPLIER && HASH_WAYS == EDGE_WAYS &&
                   HASH_EXIT == EXIT_MARK,
               "the edges' hash");
_Static_assert(GATE_WHEN_SHUT == GATE_SHUT && REF_UNIT == KPRF_REF_UNIT &&
                   THROUGH_FIXED == TAILS_FIXED_PART && ROUTINE_TIMED == 0 &&
                   QUICK_COPY == TAILS_QUICK_COPY && LARGEST_COPY == TAILS_LARGEST_COPY &&
                   TARGET_SIZE_MASK == TARGET_LARGEST_SIZE,
               "constants");
_Static_assert(offsetof(struct config, sheds_hooks) == 0, "sheds_hooks");
