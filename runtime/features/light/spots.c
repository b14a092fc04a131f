#include "features/light/spots.h"

#include "base/lock.h"
#include "features/light/patcher.h"
#include "record/lanes.h"
#include "record/spread.h"
#include "record/tree.h"

/* Bursts take one part in so many of the time, and may save up for a moment. */
#define SHARE_OF_TIME 160
#define MOST_SAVED_NS 600000
/* What a look at an arc costs, and a burst, and what more if code has to change for that. */
#define LOOK_NS 1000
#define BURST_NS 3000
#define PATCH_NS 70000
/* An arc is looked at again after about this part of its calls so far. Looking takes time too, so
 * while the budget is short it waits for as many calls again. */
#define STRIDE_PART 8
#define SHORTEST_STRIDE 64
#define LONGEST_STRIDE 4096
#define SHORTEST_LEAN_STRIDE 1024
#define LONGEST_LEAN_STRIDE 20000
/* Enough for a burst. Recursion may use them up before its outermost call is over. */
#define CALLS_FOR_BURST (2 * BURST_SPOTS * SPOT_DISTANCE)
#define PATIENCE_WITH_BURST_US 2000
#define AGE_SHIFT 16
#define URGENCY_UNIT 1024

/* The time up to which the budget has been spent. Threads may race, which does no harm. */
static uint64_t spent_until;

static uint64_t ticks_of(uint64_t ns)
{
    return scale(ns, store_process->ticks_per_second, NS_PER_SECOND);
}

/* An arc's `writer_state` is its count at its latest burst, and a call site's is the time of that.
 */
static uint32_t calls_since_burst(const struct kprf_arc *arc)
{
    return (uint32_t)MIN((uint32_t)arcs_counted(arc) - arc->writer_state, arcs_counted(arc));
}

static uint64_t most_savings(void)
{
    return ticks_of(MOST_SAVED_NS) * SHARE_OF_TIME;
}

static uint64_t savings(uint64_t now)
{
    return MIN(now - MIN(now, load_relaxed(&spent_until)), most_savings());
}

static void spend(uint64_t ns, uint64_t now)
{
    store_release(&spent_until, MIN(now - savings(now) + ticks_of(ns) * SHARE_OF_TIME, now));
}

/* The fuller the budget, the less an arc must need a burst. It needs one the more, the larger the
 * part of its calls that none stands for, and the longer it has had none. */
static bool can_afford(const struct kprf_arc *arc, uint64_t cost_ns, uint64_t now)
{
    uint64_t most = most_savings(), saved = savings(now);
    uint64_t cost = ticks_of(cost_ns) * SHARE_OF_TIME;
    uint64_t age = (uint64_t)((uint32_t)(now >> AGE_SHIFT) - arcs_site(arc)->writer_state)
                   << AGE_SHIFT;
    uint64_t by_calls = scale(URGENCY_UNIT, calls_since_burst(arc), arcs_counted(arc) + 1);
    uint64_t by_age = scale(URGENCY_UNIT, age, store_process->ticks_per_second);
    uint64_t urgency = MIN(MAX(by_calls, by_age) * 3 / 2, URGENCY_UNIT);

    if (saved < cost + scale(most - cost, URGENCY_UNIT - urgency, URGENCY_UNIT))
        return false;
    spend(cost_ns, now);
    return true;
}

void spots_end_burst(struct lane *lane)
{
    struct burst *burst = &lane->burst;
    struct kprf_arc *arc = burst->arc;
    uint32_t count = arc ? MIN(burst->count, BURST_SPOTS) : 0;
    const struct known *known = count ? tree_known(lane, arcs_site(arc)->callee) : NULL;

    burst->arc = NULL;
    burst->sp = burst->stub_pc = 0;
    if (!known || !known->spread)
        return;
    uint64_t calls = calls_since_burst(arc);
    for (uint32_t i = 0; i < count; i++)
        spread_record_spot(lane, known->spread, burst->ticks[i],
                           calls * (i + 1) / count - calls * i / count);
    atomic_add(&arcs_site(arc)->spot_checks, count);
    arc->writer_state = (uint32_t)arcs_counted(arc);
}

/* Time off the CPU earns nothing. Asking takes a system call, so it is done only for a burst. */
static bool has_earned(uint64_t cost_ns, uint64_t now)
{
    static uint64_t spent_ns;
    uint64_t earned_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) / SHARE_OF_TIME;
    uint64_t spent = load_relaxed(&spent_ns);

    /* A forked child's clock starts anew. */
    if (spent > earned_ns + MOST_SAVED_NS + BURST_NS + PATCH_NS)
        spent = earned_ns;
    if (earned_ns && spent > earned_ns + MOST_SAVED_NS) {
        spend(MOST_SAVED_NS, now);
        return false;
    }
    store_release(&spent_ns, MAX(spent, earned_ns) + cost_ns);
    return true;
}

static bool begin_burst(struct lane *lane, struct kprf_arc *arc, struct routine *routine,
                        uint64_t now)
{
    uint64_t cost_ns = BURST_NS + (routine->has_silent_exits ? PATCH_NS : 0);

    if (!lanes_allow_fast_path(lane) || lane->outer || !lane->is_recording ||
        !can_afford(arc, cost_ns, now) || !has_earned(cost_ns, now))
        return false;
    lock_write();
    bool has_exits =
        routine->state == ROUTINE_COUNTED && patcher_hook_exits(routine, CALLS_FOR_BURST);
    lock_release();
    if (!has_exits)
        return false;
    arcs_site(arc)->writer_state = (uint32_t)(now >> AGE_SHIFT);
    lane->burst.arc = arc;
    lane->burst.routine = routine;
    lane->burst.count = 0;
    lane->burst.calls_left = CALLS_FOR_BURST;
    lane->burst.began = now;
    return true;
}

static uint16_t next_stride(struct burst *burst, const struct kprf_arc *arc, uint64_t now)
{
    uint64_t calls = arcs_counted(arc);
    uint64_t stride = savings(now) < most_savings() / 4
                          ? MIN(MAX(calls, SHORTEST_LEAN_STRIDE), LONGEST_LEAN_STRIDE)
                          : MIN(MAX(calls / STRIDE_PART, SHORTEST_STRIDE), LONGEST_STRIDE);

    spend(LOOK_NS, now);
    return (uint16_t)(stride / 2 + next_random(&burst->random) % stride);
}

uint16_t spots_consider(struct lane *lane, struct kprf_arc *arc, struct routine *routine)
{
    struct burst *burst = &lane->burst;
    uint64_t now = clock_now();

    if (!burst->random)
        burst->random = scatter(now) | 1;
    bool was_own = burst->arc == arc;
    if (burst->arc && (was_own || !spots_want(lane, burst->arc) ||
                       now - burst->began > ticks_of((uint64_t)PATIENCE_WITH_BURST_US * 1000)))
        spots_end_burst(lane);
    if (was_own || burst->arc || arcs_counted(arc) < SHORTEST_STRIDE / 2 ||
        !begin_burst(lane, arc, routine, now))
        return next_stride(burst, arc, now);
    /* The first calls after a change of code are slower than the rest. */
    return (uint16_t)(2 + next_random(&burst->random) % SPOT_DISTANCE);
}
