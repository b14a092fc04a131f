#include "formats/export.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "print/summary.h"

#define DEFAULT_DEPTH_LIMIT 1000

bool export_metrics(const struct profile *profile, const struct options *options,
                    struct metric_list *metrics)
{
    enum metric chosen;

    if (options->name || options->module) {
        complain("%s picks rows of a table, but this format holds the whole profile",
                 options->name ? "--name" : "--module");
        return false;
    }
    if (!metric_find(profile, options->metric, &chosen))
        return false;
    *metrics = (struct metric_list){.items = {profile->time}, .count = 1};
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (metric == profile->time || (metric != chosen && !metric_is_shown(profile, metric)))
            continue;
        if (metric == chosen)
            metrics->chosen = metrics->count;
        metrics->items[metrics->count++] = metric;
    }
    return true;
}

uint32_t export_depth_limit(const struct options *options)
{
    if (options->depth == OPTION_UNSET)
        return DEFAULT_DEPTH_LIMIT;
    return options->depth ? (uint32_t)least(options->depth, UINT32_MAX) : UINT32_MAX;
}

bool metric_is_sampled(const struct profile *profile, enum metric metric)
{
    return metric_is_cpu_time(profile, metric) || metric_is_estimated(profile, metric);
}

bool metric_is_cpu_time(const struct profile *profile, enum metric metric)
{
    return metric == METRIC_CPU || (metric == profile->time && profile->time_basis == TIME_CPU);
}

void notes_add(struct notes *notes, char *text)
{
    APPEND(notes->items, notes->count, text);
}

uint32_t count_estimated_functions(const struct profile *profile)
{
    uint32_t count = 0;

    for (uint32_t id = 0; id < profile->function_count; id++)
        count += (profile->functions[id].flags & FUNCTION_ESTIMATED) != 0;
    return count;
}

static bool has_estimated_calls(const struct profile *profile)
{
    for (uint32_t id = 0; id < profile->context_count; id++)
        if (profile->contexts[id].flags & CONTEXT_CALLS_ESTIMATED)
            return true;
    return false;
}

void notes_add_warnings(struct notes *notes, const char *prefix, const struct profile *profile)
{
    char **warnings = summary_warnings(profile);

    for (char **warning = warnings; *warning; warning++)
        notes_add(notes, format_text("%s%s", prefix, *warning));
    summary_warnings_free(warnings);
}

void notes_describe(struct notes *notes, const struct profile *profile,
                    const struct metric_list *metrics)
{
    char *sampled = NULL;
    uint32_t partly_timed = 0;
    bool has_calls = false;

    notes_add_warnings(notes, "", profile);
    for (uint32_t i = 0; i < metrics->count; i++) {
        enum metric metric = metrics->items[i];
        bool is_time = metric == profile->time;
        has_calls |= metric == METRIC_CALLS;
        if (metric_is_sampled(profile, metric))
            list_append(&sampled, ", ", is_time ? "time (CPU time)" : metric_name(profile, metric));
        else if (is_time)
            partly_timed = count_estimated_functions(profile);
    }
    if (sampled)
        notes_add(notes, format_text("Estimated from samples: %s.", sampled));
    if (partly_timed)
        notes_add(notes, format_text("The time of %u function%s is an estimate.", partly_timed,
                                     plural(partly_timed)));
    if (has_calls && has_estimated_calls(profile))
        notes_add(notes, copy_text("Each function's calls are exact, but for those that were only "
                                   "counted, their split among paths is an estimate."));
    free(sampled);
}

void notes_print(const struct notes *notes)
{
    for (uint32_t i = 0; i < notes->count; i++)
        complain("%s", notes->items[i]);
}

void notes_free(struct notes *notes)
{
    for (uint32_t i = 0; i < notes->count; i++)
        free(notes->items[i]);
    free(notes->items);
}
