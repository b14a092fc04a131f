#include "features/light/light.h"

#include "base/config.h"
#include "base/heap.h"
#include "base/lock.h"
#include "code/patch.h"
#include "code/sites.h"
#include "features/light/demotion.h"
#include "process/detour.h"
#include "process/unload.h"
#include "record/frames.h"
#include "record/gaps.h"
#include "record/locate.h"
#include "threads/counts.h"
#include "threads/threads.h"

/* Lengths of time are multiples of what timing one call costs. A function turns count-only when its
 * calls are shorter than the first, and come closer together than the second. */
#define SHORT_CALL 200
#define FREQUENT_CALL 2500
/* It is timed again when its calls come this far apart: the first if it was also seen running. */
#define LONG_CALL (2 * SHORT_CALL)
#define RARE_CALL (4 * FREQUENT_CALL)
/* A first call costs much, but only once, so one slow hook counts for at most so many. */
#define HEAVIEST_HOOK 16

#define REVIEWS_PER_SECOND 100
/* Reviews take at most one part in so many of the time. */
#define REVIEW_SHARE 500
#define LONGEST_BACKOFF 8
#define DEEPEST_REVIEW 64

/* While recording is stopped, every call of a timed function takes the slow path. So it turns
 * count-only after this many in one stop. */
#define PAUSED_CALLS 16
/* After a stop this long, even counting ends. */
#define IDLE_AFTER_MS 20

static uint64_t last_review, next_review;

static uint64_t timing_cost(enum kprf_hook_style style)
{
    const struct kprf_hook_cost *cost = &store_process->hook_cost[style];

    return MAX((cost->inner + cost->outer) / 1000, 1);
}

bool light_takes_hook(struct lane *lane, const struct call *call, enum site_kind kind)
{
    struct site *site = routines_site(lane, call, kind);
    struct routine *routine = site ? site->routine : NULL;

    if (!routine || load_acquire(&routine->state) == ROUTINE_TIMED)
        return false;
    if (kind == SITE_ENTRY && routine->state != ROUTINE_EXCLUDED)
        counts_add(lane, routine->slot);
    if ((*demotion_kept_site(site->hook_pc) << (64 - KEPT_SLOT_SHIFT)) !=
        site->hook_pc << (64 - KEPT_SLOT_SHIFT)) {
        lock_write();
        demotion_patch(site);
        lock_release();
    }
    return true;
}

static bool is_paused(const struct lane *lane)
{
    return !lane->is_recording && lane->is_awake && !sites_refusal;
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
    if (store_process->stopped_tick && demotion_begin(routine, 0))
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

    if (!recent || !frame->target.context || recent->recent_calls < lane->review_after)
        return;
    struct routine *routine = routines_of_frame(lane, frame);
    if (routine && !routine->stays_timed &&
        (config.light_after || costs_too_much(lane, recent, frame->target.style, now))) {
        if (!sites_refusal) {
            lock_write();
            demotion_begin(routine, context->function);
            lock_release();
        }
        demotion_tell_of_refusal(config.light_after ? CALLS_WORTH_TELLING : recent->recent_calls);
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
    if (!top->start)
        return;
    /* No exit has had it reviewed, as its calls end by a jump or an exception. */
    if (recent->recent_calls >= lane->review_after)
        light_review(lane, top, top->start);
    if (!config.light_after)
        recent->recent_calls +=
            (uint32_t)MIN(slow_ticks / timing_cost(top->target.style), HEAVIEST_HOOK);
    if (!recent->reviewed_tick)
        recent->reviewed_tick = top->start;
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

static uint64_t calls_so_far(uint32_t slot)
{
    uint64_t calls = 0;

    for (const struct thread *thread = threads_first(); thread; thread = thread->next)
        if (slot < thread->counts.capacity)
            calls += load_relaxed(&thread->counts.in_profile[slot]);
    return calls;
}

/* The sum falls when a thread ends or takes a larger section. That review then tells nothing. */
static bool has_turned_long(struct routine *routine, uint64_t now)
{
    uint64_t calls = calls_so_far(routine->slot), before = routine->calls_at_review;
    uint64_t wait = store_process->ticks_per_second / REVIEWS_PER_SECOND
                    << MIN(routine->demotion_count - 1, LONGEST_BACKOFF);
    uint64_t least =
        timing_cost(routine->sites->style) * (routine->was_on_stack ? LONG_CALL : RARE_CALL);

    routine->calls_at_review = calls;
    routine->was_on_stack = false;
    return calls > before && routine->counted_tick < last_review &&
           now - routine->counted_tick > wait && (now - last_review) / (calls - before) > least;
}

static void review(uint64_t now)
{
    for (struct routine *routine = counts_first_routine(); routine; routine = routine->next_slot)
        if (routine->state == ROUTINE_COUNTED && has_turned_long(routine, now))
            demotion_end(routine);
    last_review = now;
}

static void on_tick(void)
{
    uint64_t now = clock_now(), rate = store_process->ticks_per_second;
    bool is_due = now >= load_relaxed(&next_review);

    /* A thread that only counts has no hook at which to catch up. */
    if (!this_lane->is_light || lane_is_busy(this_lane) ||
        (!is_due && this_lane->gate == gate.value))
        return;
    struct detour detour = detour_begin(&CALL_HERE());
    if (!detour.lane || !is_due) {
        detour_end(detour);
        return;
    }
    if (changes.demotions)
        note_running_functions(detour.lane);
    lock_write();
    uint64_t stopped = store_process->stopped_tick, began = clock_now();
    if (now >= next_review && !unload_is_under_way()) {
        if (stopped && now > stopped + rate / 1000 * IDLE_AFTER_MS)
            demotion_set_idle(true);
        else if (!stopped && !config.light_after)
            review(now);
        next_review = now + MAX(rate / REVIEWS_PER_SECOND, (clock_now() - began) * REVIEW_SHARE);
    }
    lock_release();
    detour_end(detour);
}

/* After a short stop, only the pinned functions are worth timing again at once. */
static void on_pause(bool is_paused)
{
    if (is_paused || config.mode != KPRF_MODE_LIGHT)
        return;
    lock_write();
    for (struct routine *routine = counts_first_routine(); routine; routine = routine->next_slot)
        if (routine->is_counted_for_pause && (demotion_is_idle() || routine->stays_timed))
            demotion_end(routine);
    demotion_set_idle(false);
    last_review = next_review = clock_now();
    lock_release();
}

static void on_start(void)
{
    if (config.mode == KPRF_MODE_LIGHT && (!config.may_patch || sites_refusal))
        atomic_or(&store_process->flags, KPRF_PROCESS_UNPATCHED);
    if (config.paused && !counts_first_routine())
        demotion_set_idle(true);
}

/* The child's open calls will get new contexts, and keep their gaps. */
static void on_fork(bool is_intact)
{
    struct lane *lane = threads_own() ? threads_own()->lane : NULL;

    patch_after_fork();
    counts_forget();
    if (!is_intact) {
        heap_forget();
        gaps_forget();
    }
    routines_after_fork(is_intact);
    for (struct frame *frame = lane && lane->is_light ? lane->top : NULL;
         frame && frame > lane->stack->frames; frame--)
        if ((frame->gap = gaps_keep(frame)))
            frame->function |= TAG_GAP;
}

struct feature light_feature = {
    .start = on_start, .tick = on_tick, .pause = on_pause, .fork = on_fork};
