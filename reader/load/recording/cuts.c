/* The times of calls made after the tree was full. See struct kprf_cut. */
#include <stdlib.h>

#include "load/recording/recording.h"

/* What one function's truncated contexts hold for others, in one tree. */
struct loan {
    uint64_t cost;       /* milliticks of hooks */
    uint64_t self_ticks; /* of those contexts */
};

struct cuts {
    struct recording *recording;
    struct lookup loan_ids;
    struct loan *loans;
    uint32_t loan_count;
    struct running_sum own, lent;
};

static void add_loan(struct cuts *cuts, struct place place, uint64_t cost)
{
    const uint32_t key[] = {place.tree, place.function};
    uint32_t id = lookup_add(&cuts->loan_ids, key, sizeof key, cuts->loan_count);

    if (id == cuts->loan_count)
        APPEND(cuts->loans, cuts->loan_count, (struct loan){0});
    cuts->loans[id].cost = plus(cuts->loans[id].cost, cost);
}

static struct loan *loan_of(const struct cuts *cuts, const struct context *context)
{
    const uint32_t key[] = {context->tree, context->function};

    if (!(context->flags & CONTEXT_TRUNCATED))
        return NULL;
    uint32_t id = lookup_find(&cuts->loan_ids, key, sizeof key);
    return id < cuts->loan_count ? &cuts->loans[id] : NULL;
}

static void add_time(struct cuts *cuts, struct place place, enum metric metric, uint64_t own,
                     uint64_t lent, uint64_t total)
{
    if (own || lent || total)
        profile_add_loose_value(cuts->recording->profile,
                                &(struct loose_value){place.tree, place.function, metric,
                                                      (int64_t)own - (int64_t)lent, total, 0});
}

static uint64_t cost_ns(const struct recording *recording, uint64_t calls, uint64_t cost)
{
    return ns_of(recording, scale(calls, cost, MILLITICKS));
}

static void read_cut(struct cuts *cuts, const struct kprf_cut *cut, const struct cursor *detached)
{
    struct recording *recording = cuts->recording;
    const struct kprf_context *record = detached->record;
    const struct kprf_hook_cost *cost = hook_cost_of(recording, record);
    struct place place = recording->places[detached->index];
    uint64_t both = plus(cost->inner, cost->outer);
    uint64_t own = next_ns(recording, &cuts->own, cut->self_ticks);
    uint64_t lent = next_ns(recording, &cuts->lent, cut->lent_ticks);
    uint64_t total = ns_of(recording, plus(record->ticks, open_ticks(recording, detached)));
    uint64_t own_hooks = plus(cost_ns(recording, record->calls, cost->inner),
                              cost_ns(recording, cut->calls_made, cost->outer));
    uint64_t total_hooks =
        minus(cost_ns(recording, cut->nested_calls, both),
              cost_ns(recording, least(record->calls, cut->nested_calls), cost->outer));

    add_time(cuts, place, METRIC_RAW_TIME, own, lent, total);
    add_time(cuts, place, METRIC_TIME, own,
             plus(minus(lent, cost_ns(recording, cut->lent_calls, both)), own_hooks),
             minus(total, total_hooks));
    charge_hooks(recording, place.function, cost, record->calls, 0);
    add_loan(cuts, place, scale(cut->lent_calls, both, 1));
}

/* The file has the calls below a cut only by function, so its contexts share them by time. */
static void share_loans(struct cuts *cuts, const uint64_t *self_ticks, uint64_t *costs)
{
    const struct profile *profile = cuts->recording->profile;

    for (uint32_t id = 0; id < profile->context_count; id++) {
        struct loan *loan = loan_of(cuts, &profile->contexts[id]);
        if (loan)
            loan->self_ticks = plus(loan->self_ticks, self_ticks[id]);
    }
    for (uint32_t id = 0; id < profile->context_count; id++) {
        const struct loan *loan = loan_of(cuts, &profile->contexts[id]);
        if (loan)
            costs[id] = plus(costs[id], scale(loan->cost, self_ticks[id], loan->self_ticks));
    }
}

void read_cut_times(struct recording *recording, const uint64_t *self_ticks, uint64_t *costs)
{
    struct cuts cuts = {.recording = recording};
    struct cursor detached;

    for (struct cursor at = records_of(&recording->records, KPRF_SECTION_CUTS); cursor_next(&at);) {
        const struct kprf_cut *cut = at.record;
        if (records_find(&recording->records, KPRF_SECTION_CONTEXTS, cut->context, &detached) &&
            recording->places[detached.index].function != NO_ID)
            read_cut(&cuts, cut, &detached);
    }
    if (cuts.loan_count)
        share_loans(&cuts, self_ticks, costs);
    lookup_clear(&cuts.loan_ids);
    free(cuts.loans);
}
