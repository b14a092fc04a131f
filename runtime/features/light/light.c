#include "features/light/light.h"

#include <errno.h>

#include "base/config.h"
#include "base/heap.h"
#include "base/lock.h"
#include "code/patch.h"
#include "code/sites.h"
#include "features/light/patcher.h"
#include "features/light/spots.h"
#include "process/detour.h"
#include "process/unload.h"
#include "record/frames.h"
#include "record/gaps.h"
#include "record/lanes.h"
#include "record/locate.h"
#include "threads/acquire.h"
#include "threads/counts.h"
#include "threads/threads.h"

/* Lengths of time are multiples of what timing one call costs. A function turns count-only when its
 * calls are shorter than the first, and come closer together than the second. */
#define SHORT_CALL 200
#define FREQUENT_CALL 2500
/* It is timed again when its calls come this far apart: the first if it was also seen running. */
#define LONG_CALL (2 * SHORT_CALL)
#define RARE_CALL (4 * FREQUENT_CALL)
/* More functions than this cannot all be long, and timing them all would be frequent. */
#define MOST_RARE 16
/* A first call costs much, but only once, so one slow hook counts for at most so many. */
#define HEAVIEST_HOOK 16

#define REVIEWS_PER_SECOND 100
/* Reviews take at most one part in so many of the time. */
#define REVIEW_SHARE 500
/* Each move changes code, so a function stays count-only this long, and twice as long next time. */
#define FIRST_WAIT_MS 80
#define LONGEST_BACKOFF 5
/* One that was not seen running has little time to explain, and may only be between two phases. */
#define RARE_BACKOFF 2
#define DEEPEST_REVIEW 64

/* While recording is stopped, every call of a timed function takes the slow path. So it turns
 * count-only after this many in one stop. */
#define PAUSED_CALLS 16

static uint64_t last_switch, last_review, next_review;

static uint64_t timing_cost(enum kprf_hook_style style)
{
    const struct kprf_hook_cost *cost = &store_process->hook_cost[style];

    return MAX((cost->inner + cost->outer) / 1000, 1);
}

static bool is_paused(const struct lane *lane)
{
    return !lane->is_recording && lane->is_awake && mode.demotes;
}

bool light_watches_pause(struct lane *lane, const struct call *call)
{
    const struct site *site = is_paused(lane) ? routines_site(lane, call, SITE_ENTRY) : NULL;

    return site && (site->routine->pause != lane->switches_seen ||
                    site->routine->paused_calls < PAUSED_CALLS);
}

static void watch_pause(struct lane *lane)
{
    struct routine *routine = routines_of_frame(lane, lane->top);

    if (!routine)
        return;
    if (routine->pause != lane->switches_seen)
        routine->paused_calls = 0;
    routine->pause = lane->switches_seen;
    if (++routine->paused_calls != PAUSED_CALLS)
        return;
    lock_write();
    if (store_process->stopped_tick && patcher_demote(routine, 0))
        routine->is_counted_for_pause = true;
    lock_release();
}

static bool costs_too_much(const struct lane *lane, const struct kprf_tally *recent,
                           enum kprf_hook_style style, uint64_t now)
{
    /* Reading the counters costs many times more than timing, and is not all in HEAVIEST_HOOK. */
    uint64_t cost = recent->recent_calls * timing_cost(style) * (lane->is_charged ? 4 : 1);

    return recent->recent_ticks < cost * SHORT_CALL &&
           now - recent->reviewed_tick < cost * FREQUENT_CALL;
}

void light_review(struct lane *lane, const struct frame *frame, uint64_t now)
{
    const struct kprf_context *context = lane_at(lane, frame->target.context);
    struct kprf_tally *recent = context->tally ? lane_at(lane, context->tally) : NULL;

    if (!mode.demotes || !recent || !frame->target.context ||
        recent->recent_calls < mode.review_after)
        return;
    struct routine *routine = routines_of_frame(lane, frame);
    if (routine && !routine->stays_timed &&
        (config.light_after || costs_too_much(lane, recent, frame->target.style, now))) {
        lock_write();
        patcher_demote(routine, context->function);
        lock_release();
    }
    recent->recent_calls = 0;
    recent->recent_ticks = 0;
    recent->reviewed_tick = now;
}

void light_entered(struct lane *lane, uint64_t slow_ticks)
{
    const struct frame *top = lane->top;
    const struct kprf_context *context = lane_at(lane, top->target.context);
    struct kprf_tally *recent = lane_at(lane, context->tally);

    if (is_paused(lane))
        watch_pause(lane);
    if (!top->start || !mode.demotes)
        return;
    /* No exit has had it reviewed, as its calls end by a jump or an exception. */
    if (recent->recent_calls >= mode.review_after)
        light_review(lane, top, top->start);
    if (!config.light_after)
        recent->recent_calls +=
            (uint32_t)MIN(slow_ticks / timing_cost(top->target.style), HEAVIEST_HOOK);
    if (!recent->reviewed_tick)
        recent->reviewed_tick = top->start;
}

bool light_is_counting(const ucontext_t *context)
{
    struct cursor cursor = unwind_from_signal(context);

    if (!load_relaxed(&changes.demotions) || !in_runtime(cursor.at.pc))
        return stubs_at(cursor.at.pc);
    while (in_runtime(cursor.at.pc) && unwind_step(&cursor))
        continue;
    uintptr_t start = unwind_function_of(cursor.at.pc);
    lock_read();
    const struct routine *routine = routines_find(start);
    lock_release();
    return routine && (routine->state != ROUTINE_TIMED || routine->hosts_counted);
}

static void note_running_functions(struct lane *lane)
{
    struct cursor cursor = locate_hook(&CALL_HERE());

    for (int depth = 0; depth < DEEPEST_REVIEW && unwind_step(&cursor); depth++) {
        struct routine *routine = routines_at(lane, cursor.at.pc - !cursor.interrupted);
        if (routine)
            routine->was_on_stack = true;
    }
}

static void sum_calls(void)
{
    struct store_walk walk = {.kind = KPRF_SECTION_ARCS};

    for (const struct kprf_arc *arc; (arc = store_next(&walk));) {
        const struct kprf_function *callee = store_at(arcs_site(arc)->callee);
        struct routine *routine = arc->counted ? routines_find(callee->address) : NULL;
        if (routine)
            routine->calls += arcs_counted(arc);
    }
}

/* The sum falls at a reset. That review then tells nothing. */
static bool has_turned_long(const struct routine *routine, uint64_t now)
{
    uint64_t calls = routine->calls, before = routine->calls_at_review;
    uint64_t wait = store_process->ticks_per_second / 1000 * FIRST_WAIT_MS
                    << (MIN(routine->demotion_count - 1, LONGEST_BACKOFF) +
                        (routine->was_on_stack ? 0 : RARE_BACKOFF));
    uint64_t least =
        timing_cost(routine->sites->style) * (routine->was_on_stack ? LONG_CALL : RARE_CALL);

    return routine->state == ROUTINE_COUNTED && calls > before &&
           routine->counted_tick < last_review && now - routine->counted_tick > wait &&
           (now - last_review) / (calls - before) > least;
}

static void review(uint64_t now)
{
    struct routine *routine;
    uint32_t rare = 0;

    sum_calls();
    for (routine = patcher_first_demoted(); routine; routine = routine->next_demoted)
        rare += has_turned_long(routine, now);
    for (routine = patcher_first_demoted(); routine; routine = routine->next_demoted) {
        if (has_turned_long(routine, now) && (rare <= MOST_RARE || routine->was_on_stack))
            patcher_promote(routine);
        routine->calls_at_review = routine->calls;
        routine->calls = 0;
        routine->was_on_stack = false;
    }
    last_review = now;
}

static void on_tick(void)
{
    uint64_t now = clock_now(), rate = store_process->ticks_per_second;
    bool is_due = now >= load_relaxed(&next_review);

    /* A thread that only counts has no hook at which to catch up. */
    if (!changes.demotions || lane_is_busy(this_lane) || (!is_due && this_lane->gate == gate.value))
        return;
    struct detour detour = detour_begin(&CALL_HERE());
    if (!detour.lane || !is_due) {
        detour_end(detour);
        return;
    }
    note_running_functions(detour.lane);
    lock_write();
    uint64_t stopped = store_process->stopped_tick, began = clock_now();
    if (now >= next_review && !unload_is_under_way()) {
        if (!stopped && !config.light_after)
            review(now);
        next_review = now + MAX(rate / REVIEWS_PER_SECOND, (clock_now() - began) * REVIEW_SHARE);
    }
    lock_release();
    detour_end(detour);
}

/* After a short stop, only the pinned functions are worth timing again at once. */
static void follow_switch(void *data)
{
    bool is_paused = *(const bool *)data;
    uint64_t now = clock_now();
    bool was_long = now - last_switch > store_process->ticks_per_second / 1000 * LONG_STOP_MS;
    for (struct routine *routine = is_paused ? NULL : patcher_first_demoted(); routine;
         routine = routine->next_demoted) {
        patcher_switch_on(routine);
        if (routine->is_counted_for_pause && (was_long || routine->stays_timed))
            patcher_promote(routine);
    }
    last_switch = last_review = next_review = now;
}

static void on_pause(bool is_paused)
{
    if (mode.demotes)
        unload_hold_off(follow_switch, &is_paused);
}

static void on_configure(void)
{
    mode_choose();
    sites_refusal = config.may_patch ? 0 : EPERM;
}

static void note_refusal(void)
{
    if (mode.demotes && sites_refusal)
        atomic_or(&store_process->flags, KPRF_PROCESS_UNPATCHED);
}

static void on_finish(void)
{
    struct lane *lane = acquire_existing_lane(&CALL_HERE());

    if (lane) {
        spots_end_burst(lane);
        lanes_release(lane);
    }
}

static void on_leave(void)
{
    lock_write();
    patcher_restore_all();
    lock_release();
}

/* The child's open calls will get new contexts, and keep their gaps. */
static void on_fork(bool is_intact)
{
    struct lane *lane = threads_own() ? threads_own()->lane : NULL;

    /* The parent may have been in the middle of a write. */
    patch_close();
    counts_close();
    arcs_forget();
    if (!is_intact) {
        heap_forget();
        gaps_forget();
    }
    routines_after_fork(is_intact);
    for (struct frame *frame = lane ? lane->top : NULL; frame && frame > lane->stack->frames;
         frame--)
        frame->function |= gaps_set_aside(frame);
}

struct feature light_feature = {.configure = on_configure,
                                .start = note_refusal,
                                .tick = on_tick,
                                .pause = on_pause,
                                .fork = on_fork,
                                .finish = on_finish,
                                .refresh = note_refusal,
                                .leave = on_leave};
