#include "calls/calibrate.h"

#include "base/lock.h"
#include "calls/fast.h"
#include "calls/frames.h"
#include "calls/hooks.h"

#define ROUNDS 7
#define CALLS_PER_ROUND 128
#define MILLITICKS 1000
#define REF_OF(field) (kprf_ref)(offsetof(struct scratch, field) / KPRF_REF_UNIT)

static struct scratch {
    struct kprf_thread thread;
    struct kprf_context context;
    struct kprf_tally tally;
    struct kprf_buckets page;
    struct lane lane;
    struct stack stack;
    struct frame frames[2];
    struct edge edges[EDGE_WAYS];
} scratch;

/* A forked child inherits these. */
static struct kprf_hook_cost costs[KPRF_HOOK_STYLES];

static NOINLINE void plain_probe(void)
{
    __asm__ volatile("");
}

static NOINLINE void cyg_probe(void)
{
    __cyg_profile_func_enter((void *)cyg_probe, __builtin_return_address(0));
    __cyg_profile_func_exit((void *)cyg_probe, __builtin_return_address(0));
    __asm__ volatile("");
}

static NOINLINE void fentry_probe(void)
{
#ifdef __x86_64__
    __asm__ volatile("call __fentry__@PLT\n\tcall __return__@PLT" : : : "r11", "memory", "cc");
#endif
}

void calibrate_seed(struct lane *lane, const struct call *call)
{
    lane->edges[0] = (struct edge){edge_signature(lane->top, *call), {{0, REF_OF(context)}}};
}

static void prepare(const struct lane *model)
{
    scratch = (struct scratch){
        .thread = {.pending_bucket = REF_OF(page)},
        .context = {.tally = REF_OF(tally)},
        .lane = {.top = scratch.frames,
                 .edges = scratch.edges,
                 .base = (char *)&scratch,
                 .thread = &scratch.thread,
                 .gate = gate.value,
                 .is_fast = model->is_fast || clock_in_use == ARCH_CLOCK,
                 .reads_clock = true,
                 .is_calibrating = true,
                 .stack = &scratch.stack},
        .stack = {.frames = scratch.frames, .capacity = 2, .deepest = 1},
        .frames = {{.function = TAG_FLOOR}},
    };
    for (size_t i = 0; i < KPRF_BUCKET_PAGES - 1; i++)
        scratch.tally.pages[i] = REF_OF(page);
    frames_refresh_limits(&scratch.lane);
}

/* The median round, in milliticks a call: the fastest would flatter a clock that is coarse. */
static uint64_t median(uint64_t rounds[static ROUNDS])
{
    for (size_t i = 1; i < ROUNDS; i++) {
        uint64_t value = rounds[i];
        size_t place = i;
        for (; place > 0 && rounds[place - 1] > value; place--)
            rounds[place] = rounds[place - 1];
        rounds[place] = value;
    }
    return rounds[ROUNDS / 2] * MILLITICKS / CALLS_PER_ROUND;
}

static NOINLINE uint64_t time_probe(void (*volatile probe)(void), uint64_t *inner)
{
    uint64_t whole[ROUNDS], measured[ROUNDS];

    for (size_t round = 0; round < ROUNDS; round++) {
        scratch.context.ticks = 0;
        uint64_t start = clock_now();
        for (size_t i = 0; i < CALLS_PER_ROUND; i++)
            probe();
        whole[round] = clock_now() - start;
        measured[round] = scratch.context.ticks;
    }
    *inner = median(measured);
    return median(whole);
}

static struct kprf_hook_cost measure(const struct lane *model, void (*probe)(void))
{
    struct lane *own = this_lane;
    uint64_t inner, none, timed = 0;

    prepare(model);
    scratch.lane.times_all = model->times_all;
    this_lane = &scratch.lane;
    uint64_t plain = time_probe(plain_probe, &inner);
    if (model->reads_clock)
        timed = time_probe(probe, &inner);
    scratch.context.next_timed = NEVER_TIMED;
    uint64_t untimed = time_probe(probe, &none);
    this_lane = own;
    timed -= MIN(timed, plain);
    inner = MIN(inner, timed);
    return (struct kprf_hook_cost){inner, timed - inner, MAX(untimed - MIN(untimed, plain), 1)};
}

void calibrate_once(const struct lane *model, enum kprf_hook_style style)
{
    if (load_relaxed(&store_process->hook_cost[style].untimed))
        return;
    lock_write();
    if (!costs[style].untimed)
        costs[style] = measure(model, style == KPRF_HOOKS_FENTRY ? fentry_probe : cyg_probe);
    store_process->hook_cost[style] = costs[style];
    lock_release();
}
