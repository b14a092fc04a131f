/* Call paths with their counts and times, and what functions did outside the tree. */
#include <stdlib.h>

#include "load/recording/window.h"

static void read_calls(struct recording *recording)
{
    expect_backtraces(recording);
    recording->is_refused = !read_tree(recording);
    if (recording->is_refused)
        return;
    read_stacks(recording);
    if (recording->profile->time_basis != TIME_WALL)
        return;
    if (!divides_time(recording))
        read_times(recording);
    read_cut_times(recording);
}

static void settle_calls(struct recording *copy)
{
    for (struct cursor at = records_of(&copy->records, KPRF_SECTION_CONTEXTS); cursor_next(&at);) {
        struct kprf_context *context = changeable(&at);
        context->ticks += open_ticks(copy, &at);
        context->opened_at = 0;
    }
}

static void subtract_context(void *later, const void *earlier)
{
    struct kprf_context *now = later;
    const struct kprf_context *then = earlier;

    TAKE_OFF(now, then, calls);
    TAKE_OFF(now, then, ticks);
    TAKE_OFF(now, then, samples);
    TAKE_OFF(now, then, overhead_ticks);
}

static void subtract_cut(void *later, const void *earlier)
{
    struct kprf_cut *now = later;
    const struct kprf_cut *then = earlier;

    TAKE_OFF(now, then, self_ticks);
    TAKE_OFF(now, then, calls_made);
    TAKE_OFF(now, then, nested_calls);
    TAKE_OFF(now, then, lent_ticks);
    TAKE_OFF(now, then, lent_calls);
    TAKE_OFF(now, then, lent_samples);
}

/* A context with its values, which a profile keeps by metric. */
struct path {
    uint32_t parent, function, tree, flags;
    uint64_t self[PLAIN_METRICS];
};

static uint32_t count_paths(const struct profile *profile)
{
    return profile->context_count;
}

static bool get_path(const struct profile *profile, uint32_t id, void *record)
{
    const struct context *context = &profile->contexts[id];
    struct path *path = record;

    *path = (struct path){context->parent, context->function, context->tree, context->flags, {0}};
    for (enum metric metric = 0; metric < PLAIN_METRICS; metric++)
        path->self[metric] = context_self(profile, metric, id);
    return true;
}

static uint32_t add_path(struct profile *profile, const void *record)
{
    const struct path *path = record;
    uint32_t id = profile_context(profile, path->tree, path->parent, path->function);

    profile->contexts[id].flags |= path->flags;
    for (enum metric metric = 0; metric < PLAIN_METRICS; metric++)
        if (path->self[metric])
            profile_charge(profile, metric, id, path->self[metric]);
    return id;
}

static void free_paths(struct profile *profile)
{
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        free(profile->metrics[i].context_self);
        free(profile->metrics[i].context_total);
        free(profile->metrics[i].function_self);
        free(profile->metrics[i].function_total);
    }
    free(profile->contexts);
}

const struct kind context_kind = {
    .name = "contexts",
    .sections = SECTIONS({KPRF_SECTION_CONTEXTS, 64, subtract_context},
                         {KPRF_SECTION_CUTS, 56, subtract_cut}, {KPRF_SECTION_ESTIMATES, 48, NULL}),
    .read = read_calls,
    .settle = settle_calls,
    .merged_section = 268,
    .fields = FIELDS(ID(path, parent, context, KEY | OPTIONAL), ID(path, function, function, KEY),
                     ID(path, tree, tree, KEY), NUMBER(path, flags, ANY_BITS),
                     NUMBER(path, self[METRIC_CALLS], SUM), NUMBER(path, self[METRIC_TIME], SUM),
                     NUMBER(path, self[METRIC_RAW_TIME], SUM), NUMBER(path, self[METRIC_CPU], SUM)),
    .only_if_named = true,
    .count_records = count_paths,
    .get = get_path,
    .add = add_path,
    .free = free_paths,
};

static uint32_t add_loose_value(struct profile *profile, const void *record)
{
    const struct loose_value *value = record;

    if (value->metric == NO_ID) /* a later version's */
        return 0;
    profile_record(profile, value->metric);
    return profile_store(profile, KIND_loose_value, value);
}

const struct kind loose_value_kind = {
    .name = "loose values",
    KEPT_IN(loose_values, loose_value_count),
    .merged_section = 270,
    .fields = FIELDS(ID(loose_value, tree, tree, KEY), ID(loose_value, function, function, KEY),
                     METRIC(loose_value, metric, KEY), NUMBER(loose_value, self, SIGNED_SUM),
                     NUMBER(loose_value, total, SUM), NUMBER(loose_value, calls_made, SUM)),
    .add = add_loose_value,
};
