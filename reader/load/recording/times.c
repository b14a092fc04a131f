/* From measured ticks to each context's raw and net self time. docs/report.md has the rules.
 * A parent's id is below its children's, so each step is one pass, up or down. */
#include <stdlib.h>

#include "load/recording/recording.h"

/* By context. Each step says what it leaves in them. */
struct times {
    uint64_t *certain; /* ticks that were measured */
    uint64_t *total;   /* ticks, with estimates */
    uint64_t *costs;   /* milliticks of hooks within its self time */
};

uint64_t open_ticks(struct recording *recording, const struct cursor *context)
{
    const struct kprf_context *record = context->record;
    const struct kprf_process *process = recording->process;
    struct cursor owner, function;

    if (!record->opened_at ||
        !records_find(&recording->records, KPRF_SECTION_THREADS, context->section->owner, &owner))
        return 0;
    const struct kprf_thread *thread = owner.record;
    uint64_t end = recording->end_tick;
    if (thread->state == KPRF_THREAD_SUSPENDED && thread->suspended_tick)
        end = least(end, thread->suspended_tick);
    if (records_find(&recording->records, KPRF_SECTION_FUNCTIONS, record->function, &function)) {
        uint64_t counted_tick = RECORD_AT(&function, struct kprf_function).counted_tick;
        if (counted_tick > record->opened_at)
            end = least(end, counted_tick);
    }
    return minus(minus(end, greatest(record->opened_at, process->reset_tick)),
                 minus(process->paused_ticks, thread->paused_ticks));
}

void charge_hooks(struct recording *recording, struct place place,
                  const struct kprf_hook_cost *cost, uint64_t timed, uint64_t untimed)
{
    struct function *sum = &recording->profile->functions[place.function];
    uint64_t timed_cost = plus(cost->inner, cost->outer);
    uint64_t ticks =
        plus(scale(timed, timed_cost, MILLITICKS), scale(untimed, cost->untimed, MILLITICKS));
    uint64_t saving = scale(timed, minus(timed_cost, cost->untimed), MILLITICKS);

    sum->hook_ns = plus(sum->hook_ns, ns_of(recording, ticks));
    sum->saving_ns = plus(sum->saving_ns, ns_of(recording, saving));
    profile_add_timing(recording->profile,
                       &(struct timing){place.tree, place.function, .calls = timed});
}

static void add_to(uint64_t *sums, uint32_t id, uint64_t amount)
{
    if (id != NO_ID)
        sums[id] = plus(sums[id], amount);
}

/* Returns how many calls were not timed, and sets what they took. A timed call's time includes
 * the inner cost of its hooks, which a skipped one does not pay. */
static uint64_t estimate_skipped(struct recording *recording, const struct kprf_context *record,
                                 uint64_t *ticks)
{
    struct cursor found;

    *ticks = 0;
    if (!records_find(&recording->records, KPRF_SECTION_ESTIMATES, record->estimate, &found))
        return 0;
    const struct kprf_estimate *estimate = found.record;
    uint64_t skipped =
        least(minus(estimate->skips, minus(record->next_timed, record->calls)), record->calls);
    uint64_t as_timed = estimate->judged_calls
                            ? scale(skipped, estimate->judged_ticks, estimate->judged_calls)
                            : scale(skipped, record->ticks, record->calls - skipped);
    *ticks = minus(as_timed, scale(skipped, hook_cost_of(recording, record)->inner, MILLITICKS));
    return skipped;
}

static void collect_record(struct recording *recording, struct times *times,
                           const struct cursor *at)
{
    const struct kprf_context *record = at->record;
    const struct kprf_hook_cost *cost = hook_cost_of(recording, record);
    uint32_t id = recording->places[at->index].context;

    if (id == NO_ID || record->flags & KPRF_CONTEXT_IDLE)
        return;
    add_to(times->costs, id, scale(record->overhead_ticks, MILLITICKS, 1));
    if (!has_own_function(record)) {
        add_to(times->costs, id, scale(record->calls, cost->untimed, 1));
        return;
    }
    struct context *context = &recording->profile->contexts[id];
    uint64_t estimated, measured = plus(record->ticks, open_ticks(recording, at));
    uint64_t skipped = estimate_skipped(recording, record, &estimated);
    uint64_t timed = record->calls - skipped;
    if (recording->continues[at->index]) { /* its time lies within the head's already */
        add_to(times->costs, id,
               plus(scale(timed, plus(cost->inner, cost->outer), 1),
                    scale(skipped, cost->untimed, 1)));
        return;
    }
    if (skipped)
        context->flags |= CONTEXT_ESTIMATED;
    add_to(times->certain, id, measured);
    add_to(times->total, id, plus(measured, estimated));
    add_to(times->costs, id, scale(timed, cost->inner, 1));
    add_to(times->costs, context->parent,
           plus(scale(timed, cost->outer, 1), scale(skipped, cost->untimed, 1)));
    charge_hooks(recording, recording->places[at->index], cost, timed, skipped);
}

/* Raises each parent to what was measured below it, and then shrinks the estimates that do not
 * fit into their parent beside its hooks. Leaves each context's self ticks in `total`. */
static void reconcile(const struct profile *profile, struct times *times)
{
    uint64_t *certain_below = allocate(profile->context_count, sizeof *certain_below);
    uint64_t *guessed_below = allocate(profile->context_count, sizeof *guessed_below);

    for (uint32_t id = profile->context_count; id--;) {
        uint32_t parent = profile->contexts[id].parent;
        times->certain[id] = greatest(times->certain[id], certain_below[id]);
        times->total[id] = greatest(times->total[id], times->certain[id]);
        add_to(certain_below, parent, times->certain[id]);
        add_to(guessed_below, parent, times->total[id] - times->certain[id]);
    }
    for (uint32_t id = 0; id < profile->context_count; id++) {
        uint32_t parent = profile->contexts[id].parent;
        if (parent == NO_ID || !guessed_below[parent])
            continue;
        uint64_t room =
            minus(times->total[parent] - certain_below[parent], times->costs[parent] / MILLITICKS);
        if (room < guessed_below[parent])
            times->total[id] = times->certain[id] + scale(times->total[id] - times->certain[id],
                                                          room, guessed_below[parent]);
    }
    for (uint32_t id = 0; id < profile->context_count; id++) {
        uint32_t parent = profile->contexts[id].parent;
        if (parent != NO_ID)
            times->total[parent] = minus(times->total[parent], times->total[id]);
    }
    free(certain_below);
    free(guessed_below);
}

/* Hooks that cost more than a context's self time are taken from its callers' instead, so that
 * every total is its raw total less all the hooks in it, as far as that can be. */
static void charge_times(struct recording *recording, const uint64_t *self_ticks, uint64_t *costs)
{
    struct profile *profile = recording->profile;
    struct running_sum sum = {0};

    for (uint32_t id = profile->context_count; id--;) {
        uint64_t raw = next_ns(recording, &sum, self_ticks[id]);
        uint64_t paid = least(costs[id] / MILLITICKS, self_ticks[id]);
        add_to(costs, profile->contexts[id].parent, costs[id] - paid * MILLITICKS);
        profile_charge(profile, METRIC_RAW_TIME, id, raw);
        profile_charge(profile, METRIC_TIME, id, scale(raw, self_ticks[id] - paid, self_ticks[id]));
    }
}

void read_times(struct recording *recording)
{
    uint32_t count = recording->profile->context_count;
    struct times times = {allocate(count, sizeof(uint64_t)), allocate(count, sizeof(uint64_t)),
                          allocate(count, sizeof(uint64_t))};

    for (struct cursor at = records_of(&recording->records, KPRF_SECTION_CONTEXTS);
         cursor_next(&at);)
        collect_record(recording, &times, &at);
    reconcile(recording->profile, &times);
    free(times.certain);
    charge_times(recording, times.total, times.costs);
    free(times.total);
    free(times.costs);
}
