/* The times of calls made after the tree was full. See struct kprf_cut. */
#include <stdlib.h>

#include "load/recording/recording.h"

#define LONGEST_CYCLE 32

struct cuts {
    struct recording *recording;
    struct running_sum own, lent;
    bool *is_recursive; /* by function, as far as the tree shows */
};

static bool *find_recursion(const struct profile *profile)
{
    const struct context *contexts = profile->contexts;
    bool *is_recursive = allocate(profile->function_count, sizeof *is_recursive);

    for (uint32_t id = 0; id < profile->context_count; id++) {
        uint32_t function = contexts[id].function, above = contexts[id].parent;
        for (int steps = 0; steps < LONGEST_CYCLE && above != NO_ID && !is_recursive[function];
             steps++) {
            is_recursive[function] = contexts[above].function == function;
            above = contexts[above].parent;
        }
    }
    return is_recursive;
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

/* The hooks below a cut are in the cut context's `overhead_ticks`, so its net time has
 * lent only the rest. */
static void read_cut(struct cuts *cuts, const struct kprf_cut *cut, const struct cursor *below)
{
    struct recording *recording = cuts->recording;
    const struct kprf_context *record = below->record;
    const struct kprf_hook_cost *cost = hook_cost_of(recording, record);
    struct place place = recording->places[below->index];
    uint64_t both = plus(cost->inner, cost->outer);
    uint64_t own = next_ns(recording, &cuts->own, cut->self_ticks);
    uint64_t lent = next_ns(recording, &cuts->lent, cut->lent_ticks);
    uint64_t total = ns_of(recording, plus(record->ticks, open_ticks(recording, below)));
    uint64_t own_hooks = plus(cost_ns(recording, record->calls, cost->inner),
                              cost_ns(recording, cut->calls_made, cost->outer));
    /* An outermost call's outer cost lies outside `ticks`. In a recursion, few calls are such. */
    uint64_t outermost = cuts->is_recursive[place.function] ? 0 : record->calls;
    uint64_t total_hooks = minus(cost_ns(recording, cut->nested_calls, both),
                                 cost_ns(recording, outermost, cost->outer));

    add_time(cuts, place, METRIC_RAW_TIME, own, lent, total);
    add_time(cuts, place, METRIC_TIME, own,
             plus(minus(lent, cost_ns(recording, cut->lent_calls, both)), own_hooks),
             minus(total, total_hooks));
    charge_hooks(recording, place, cost, record->calls, 0);
}

void read_cut_times(struct recording *recording)
{
    struct cuts cuts = {.recording = recording};
    struct cursor below;

    if (!recording->records.sets[KPRF_SECTION_CUTS].count)
        return;
    cuts.is_recursive = find_recursion(recording->profile);
    for (struct cursor at = records_of(&recording->records, KPRF_SECTION_CUTS); cursor_next(&at);) {
        const struct kprf_cut *cut = at.record;
        if (records_find(&recording->records, KPRF_SECTION_CONTEXTS, cut->context, &below) &&
            recording->places[below.index].function != NO_ID)
            read_cut(&cuts, cut, &below);
    }
    free(cuts.is_recursive);
}
