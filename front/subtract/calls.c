/* The counts and times of call paths. */
#include "subtract/copies.h"

/* docs/format.md has the rule, under "Open calls". */
static uint64_t open_ticks(struct copy *copy, const struct cursor *at)
{
    const struct kprf_context *context = at->record;
    const struct kprf_process *process = copy->process;
    const struct kprf_thread *thread = record_at(copy, KPRF_SECTION_THREADS, at->section->owner);
    const struct kprf_function *function =
        record_at(copy, KPRF_SECTION_FUNCTIONS, context->function);
    uint64_t end = process->stopped_tick ? least(process->stopped_tick, copy->tick) : copy->tick;

    if (!context->opened_at || !thread)
        return 0;
    if (thread->state == KPRF_THREAD_SUSPENDED && thread->suspended_tick)
        end = least(end, thread->suspended_tick);
    if (function && function->counted_tick > context->opened_at)
        end = least(end, function->counted_tick);
    return minus(minus(end, greatest(context->opened_at, process->reset_tick)),
                 minus(process->paused_ticks, thread->paused_ticks));
}

/* Books what is under way as if it had ended, so that every figure is a plain sum. */
static void settle(struct copy *copy)
{
    for (struct cursor at = records_of(&copy->records, KPRF_SECTION_CONTEXTS); cursor_next(&at);) {
        struct kprf_context *context = changeable(&at);
        struct kprf_estimate *estimate = record_at(copy, KPRF_SECTION_ESTIMATES, context->estimate);
        context->ticks += open_ticks(copy, &at);
        context->opened_at = 0;
        if (estimate) {
            estimate->skips = minus(estimate->skips, minus(context->next_timed, context->calls));
            context->next_timed = 0;
        }
    }
    for (struct cursor at = records_of(&copy->records, KPRF_SECTION_THREADS); cursor_next(&at);) {
        struct kprf_thread *thread = changeable(&at);
        if (thread->suspended_tick) {
            thread->sleep_ticks += minus(copy->tick, thread->suspended_tick);
            thread->suspended_tick = copy->tick;
        }
    }
    settle_waits(copy);
}

static void subtract_context(struct kprf_context *now, const struct kprf_context *then)
{
    TAKE_OFF(now, then, calls);
    TAKE_OFF(now, then, ticks);
    TAKE_OFF(now, then, samples);
    TAKE_OFF(now, then, overhead_ticks);
}

static void subtract_count(kprf_count *now, const kprf_count *then)
{
    *now = minus(*now, *then);
}

static void subtract_estimate(struct kprf_estimate *now, const struct kprf_estimate *then)
{
    TAKE_OFF(now, then, skips);
    TAKE_OFF(now, then, judged_calls);
    TAKE_OFF(now, then, judged_ticks);
}

static void subtract_cut(struct kprf_cut *now, const struct kprf_cut *then)
{
    TAKE_OFF(now, then, self_ticks);
    TAKE_OFF(now, then, calls_made);
    TAKE_OFF(now, then, nested_calls);
    TAKE_OFF(now, then, lent_ticks);
    TAKE_OFF(now, then, lent_calls);
    TAKE_OFF(now, then, lent_samples);
}

static void subtract_thread(struct kprf_thread *now, const struct kprf_thread *then)
{
    TAKE_OFF(now, then, sleep_ticks);
    TAKE_OFF(now, then, overflows);
    TAKE_OFF(now, then, unwinds);
    TAKE_OFF(now, then, stack_switches);
    TAKE_OFF(now, then, hook_samples);
    TAKE_OFF(now, then, bare_samples);
}

void subtract_calls(struct copies *copies)
{
    settle(&copies->before);
    settle(&copies->after);
    SUBTRACT_EACH(copies, KPRF_SECTION_CONTEXTS, subtract_context);
    SUBTRACT_EACH(copies, KPRF_SECTION_COUNTS, subtract_count);
    SUBTRACT_EACH(copies, KPRF_SECTION_ESTIMATES, subtract_estimate);
    SUBTRACT_EACH(copies, KPRF_SECTION_CUTS, subtract_cut);
    SUBTRACT_EACH(copies, KPRF_SECTION_THREADS, subtract_thread);
}
