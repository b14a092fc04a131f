/* Works out each function's figures from the contexts. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "model/indexes.h"

static void charge_allocations(struct profile *profile)
{
    for (uint32_t i = 0; i < profile->alloc_kind_count; i++) {
        bool sees_releases = profile->alloc_kinds[i].source != KPRF_ALLOC_TRAP;
        enum metric last = sees_releases ? METRIC_LEAKED_BYTES : METRIC_ALLOC_BYTES;
        for (enum metric metric = METRIC_ALLOC_COUNT; metric <= last; metric++)
            profile_record(profile, metric);
    }
    for (uint32_t i = 0; i < profile->alloc_site_count; i++) {
        const struct alloc_site *site = &profile->alloc_sites[i];
        for (enum metric metric = METRIC_ALLOC_COUNT; metric <= METRIC_LEAKED_BYTES; metric++)
            if (site->context != NO_ID && profile->metrics[metric].recorded)
                profile_charge(profile, metric, site->context, alloc_site_value(site, metric));
    }
}

static void mark_functions(struct profile *profile)
{
    uint32_t *open_until = allocate(profile->function_count, sizeof *open_until);

    for (uint32_t id = 0; id < profile->context_count; id++) {
        struct context *context = &profile->contexts[id];
        struct function *function = &profile->functions[context->function];
        context->recursive = id < open_until[context->function];
        if (context->recursive)
            function->recursive_ns =
                plus(function->recursive_ns, context_total(profile, profile->time, id));
        else
            open_until[context->function] = context->end;
        if (context->flags & CONTEXT_ESTIMATED)
            function->flags |= FUNCTION_ESTIMATED;
        if (context->parent != NO_ID) {
            struct function *caller =
                &profile->functions[profile->contexts[context->parent].function];
            caller->calls_made = plus(caller->calls_made, context_self(profile, METRIC_CALLS, id));
        }
    }
    for (uint32_t i = 0; i < profile->loose_value_count; i++) {
        struct function *function = &profile->functions[profile->loose_values[i].function];
        function->calls_made = plus(function->calls_made, profile->loose_values[i].calls_made);
    }
    free(open_until);
}

static void add_outside_tree(const struct profile *profile, enum metric metric,
                             struct metric_values *values)
{
    for (uint32_t i = 0; i < profile->loose_value_count; i++) {
        const struct loose_value *loose = &profile->loose_values[i];
        uint32_t id = loose->function;
        if (loose->metric != metric)
            continue;
        values->function_self[id] = changed(values->function_self[id], loose->self);
        values->function_total[id] = plus(values->function_total[id], loose->total);
    }
    for (uint32_t i = 0; i < profile->alloc_site_count; i++) {
        const struct alloc_site *site = &profile->alloc_sites[i];
        uint32_t id = site->function;
        if (site->context != NO_ID)
            continue;
        values->function_self[id] = plus(values->function_self[id], alloc_site_value(site, metric));
        values->function_total[id] =
            plus(values->function_total[id], alloc_site_value(site, metric));
    }
}

static void total_metric(struct profile *profile, enum metric metric)
{
    struct metric_values *values = &profile->metrics[metric];
    uint64_t *self = values->function_self = allocate(profile->function_count, sizeof *self);
    uint64_t *total = values->function_total = allocate(profile->function_count, sizeof *total);
    uint64_t in_tree = 0, in_functions = 0;

    for (uint32_t id = 0; id < profile->context_count; id++) {
        uint32_t function = profile->contexts[id].function;
        in_tree = plus(in_tree, values->context_self[id]);
        self[function] = plus(self[function], values->context_self[id]);
        if (!profile->contexts[id].recursive)
            total[function] = plus(total[function], values->context_total[id]);
    }
    add_outside_tree(profile, metric, values);
    for (uint32_t id = 0; id < profile->function_count; id++)
        in_functions = plus(in_functions, self[id]);
    values->sum = greatest(in_tree, in_functions);
    /* Below a cut, totals and self values are compensated apart, and so may cross. */
    for (uint32_t id = 0; id < profile->function_count; id++)
        total[id] = least(greatest(total[id], self[id]), values->sum);
}

static void settle_functions(struct profile *profile)
{
    for (uint32_t id = 0; id < profile->function_count; id++) {
        struct function *function = &profile->functions[id];
        if (function->flags & FUNCTION_COUNTED)
            function->flags |= FUNCTION_ESTIMATED;
        if (function->flags & FUNCTION_WAIT)
            profile->waiting_ns =
                plus(profile->waiting_ns, function_self(profile, profile->time, id));
        if (function_is_preemption(function))
            profile->preempted_ns =
                plus(profile->preempted_ns, function_self(profile, profile->time, id));
        /* A minimum is missing where only a part of a split function has returned yet. */
        if (function->flags & FUNCTION_SPREAD_UNKNOWN ||
            function->spread.min > function->spread.max) {
            free(function->spread.bins);
            function->spread = (struct spread){0};
        }
    }
}

void profile_total_functions(struct profile *profile)
{
    profile_record(profile, METRIC_CALLS);
    profile_record(profile, METRIC_TIME);
    profile_record(profile, METRIC_RAW_TIME);
    charge_allocations(profile);
    profile_drop_indexes(profile);
    profile_order_contexts(profile);
    mark_functions(profile);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (profile->metrics[metric].recorded)
            total_metric(profile, metric);
}

void profile_finish(struct profile *profile)
{
    profile_total_functions(profile);
    settle_functions(profile);
    profile_name_functions(profile);
    for (enum kind_id kind = 0; kind < KINDS; kind++)
        if (record_kinds[kind]->finish)
            record_kinds[kind]->finish(profile);
}
