#include "entry/calibrate.h"

#include "base/lock.h"
#include "entry/hooks.h"
#include "record/fast.h"
#include "record/feature.h"
#include "record/frames.h"
#include "record/lanes.h"

#define ROUNDS 12
#define CALLS_PER_ROUND 96
#define WORTH_AGAIN_HZ 100
#define MILLITICKS 1000
#define REF_OF(field) (kprf_ref)(offsetof(struct scratch, field) / KPRF_REF_UNIT)

static struct scratch {
    struct kprf_header header;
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
#else
    __asm__ volatile("str xzr, [sp, -16]!\n\tbl __kprf_enter\n\tbl __kprf_exit\n\tadd sp, sp, 16"
                     :
                     :
                     : "x16", "x17", "x30", "memory", "cc");
#endif
}

void calibrate_seed(struct lane *lane, const struct call *call)
{
    lane->edges[0] = (struct edge){edge_signature(lane->top, *call),
                                   {{.context = REF_OF(context), .style = call->style & 1U}},
                                   &lane->spare_arc,
                                   &routines_no_site};
}

static void prepare(const struct lane *model)
{
    scratch = (struct scratch){
        .thread = {.pending_bucket = REF_OF(page)},
        .context = {.tally = REF_OF(tally)},
        .lane = {.top = scratch.frames,
                 .edges = scratch.edges,
                 .base = (char *)&scratch,
                 .record = &scratch.thread,
                 .gate = gate.value,
                 .is_fast = model->is_fast || clock_in_use == ARCH_CLOCK,
                 .reads_clock = true,
                 .is_calibrating = true,
                 .review_after = UINT32_MAX,
                 .stack = &scratch.stack},
        .stack = {.frames = scratch.frames, .capacity = 2, .deepest = 1},
        .frames = {{.function = TAG_FLOOR}},
    };
    for (size_t i = 0; i < KPRF_BUCKET_PAGES - 1; i++)
        scratch.tally.pages[i] = REF_OF(page);
    frames_refresh_limits(&scratch.lane);
}

/* The quickest round, in milliticks a call. To subtract too little is the safer error. */
static NOINLINE uint64_t time_probe(void (*volatile probe)(void), uint64_t *inner)
{
    uint64_t quickest = UINT64_MAX;

    for (size_t round = 0; round < ROUNDS; round++) {
        scratch.context.ticks = 0;
        uint64_t start = clock_now();
        for (size_t i = 0; i < CALLS_PER_ROUND; i++)
            probe();
        uint64_t ticks = clock_now() - start;
        if (ticks < quickest) {
            quickest = ticks;
            *inner = scratch.context.ticks * MILLITICKS / CALLS_PER_ROUND;
        }
    }
    return quickest * MILLITICKS / CALLS_PER_ROUND;
}

static struct kprf_hook_cost measure(const struct lane *model, enum kprf_hook_style style)
{
    void (*probe)(void) = style == KPRF_HOOKS_FENTRY ? fentry_probe : cyg_probe;
    struct lane *own = this_lane;
    uint64_t inner = 0, none, timed = 0;

    prepare(model);
    this_lane = &scratch.lane;
    uint64_t plain = time_probe(plain_probe, &none);
    scratch.lane.times_all = model->times_all;
    scratch.lane.counts_first = model->counts_first;
    scratch.lane.watch = model->watch ? WATCH_ANYTHING : WATCH_NOTHING; /* it has no ring */
    if (model->reads_clock)
        timed = time_probe(probe, &inner);
    scratch.lane.times_all = false;
    scratch.context.next_timed = NEVER_TIMED;
    uint64_t untimed = time_probe(probe, &none);
    this_lane = own;
    timed -= MIN(timed, plain);
    inner = MIN(inner, timed);
    return (struct kprf_hook_cost){inner, timed - inner, MAX(untimed - MIN(untimed, plain), 1)};
}

void calibrate_once(const struct lane *model, enum kprf_hook_style style)
{
    if (!model->is_recording || load_relaxed(&store_process->hook_cost[style].untimed))
        return;
    lock_write();
    if (!costs[style].untimed)
        costs[style] = measure(model, style);
    store_process->hook_cost[style] = costs[style];
    lock_release();
}

/* Keeps the lower of two measures, as the first may have met a cold or busy CPU. */
static void calibrate_again(void)
{
    const struct lane *model = lanes_outermost();
    uint64_t age = clock_now() - store_process->start_tick;

    if (!model || age < store_process->ticks_per_second / WORTH_AGAIN_HZ)
        return;
    lock_write();
    for (enum kprf_hook_style style = 0; gate.value > GATE_SHUT && style < KPRF_HOOK_STYLES;
         style++) {
        struct kprf_hook_cost *cost = &store_process->hook_cost[style];
        if (!cost->untimed)
            continue;
        struct kprf_hook_cost now = measure(model, style);
        now.untimed = MIN(now.untimed, cost->untimed);
        if (now.inner + now.outer < cost->inner + cost->outer)
            *cost = now;
        cost->untimed = now.untimed;
    }
    lock_release();
}

static void inherit_costs(void)
{
    for (enum kprf_hook_style style = 0; style < KPRF_HOOK_STYLES; style++)
        store_process->hook_cost[style] = costs[style];
}

struct feature calibrate_feature = {.start = inherit_costs, .finish = calibrate_again};
