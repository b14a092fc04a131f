/* Adds one profile to another, leaving out what is empty or not chosen. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/pattern.h"
#include "model/indexes.h"

/* In a map, what is to be copied but has no id in the sum yet. */
#define WANTED (NO_ID - 1)

struct addition {
    struct profile *sum;
    const struct profile *part;
    const struct sum_options *options;
    struct id_maps maps;
    uint32_t *modules, *kinds; /* as in `maps` */
    uint32_t metrics[METRIC_COUNT];
};

static uint32_t *new_map(uint32_t count)
{
    return memset(reallocate(NULL, count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

static bool thread_is_chosen(const struct thread *thread, const char *pattern)
{
    char tid[16];

    sprintf(tid, "%d", thread->tid);
    return !pattern || pattern_matches(pattern, thread->name) || pattern_matches(pattern, tid);
}

static bool choose_trees(struct addition *addition, struct problem *problem)
{
    const struct profile *part = addition->part;
    const char *pattern = addition->options->thread;

    for (uint32_t i = 0; i < part->thread_count; i++)
        if (thread_is_chosen(&part->threads[i], pattern))
            addition->maps.trees[part->threads[i].tree] = WANTED;
    for (uint32_t i = 0; i < part->thread_count; i++) {
        const struct thread *thread = &part->threads[i];
        if (addition->maps.trees[thread->tree] == WANTED && !thread_is_chosen(thread, pattern))
            return FAIL(problem, "its threads called '%s' were merged, so choose them by name",
                        thread->name);
    }
    return true;
}

static uint32_t tree_for(struct profile *sum, const struct thread *thread, enum split split,
                         uint32_t unused)
{
    if (split == SPLIT_BY_NAME)
        return lookup_add(&sum->indexes->tree_names, thread->name, strlen(thread->name), unused);
    return split == SPLIT_BY_THREAD ? unused : 0;
}

static bool site_is_chosen(const struct addition *addition, const struct alloc_site *site)
{
    return addition->maps.trees[site->tree] != NO_ID && addition->kinds[site->kind] != NO_ID;
}

static void want_contexts(struct addition *addition)
{
    const struct profile *part = addition->part;

    for (size_t metric = 0; metric < METRIC_COUNT; metric++)
        for (uint32_t id = 0; addition->metrics[metric] != NO_ID && id < part->context_count; id++)
            if (part->metrics[metric].context_self[id])
                addition->maps.contexts[id] = WANTED;
    for (uint32_t i = 0; i < part->alloc_site_count; i++) {
        const struct alloc_site *site = &part->alloc_sites[i];
        if (site->context != NO_ID && site_is_chosen(addition, site))
            addition->maps.contexts[site->context] = WANTED;
    }
    for (uint32_t id = part->context_count; id--;) {
        const struct context *context = &part->contexts[id];
        if (addition->maps.trees[context->tree] == NO_ID)
            addition->maps.contexts[id] = NO_ID;
        if (addition->maps.contexts[id] == WANTED && context->parent != NO_ID)
            addition->maps.contexts[context->parent] = WANTED;
    }
}

void want_function(struct id_maps *maps, uint32_t tree, uint32_t function)
{
    if (maps->trees[tree] != NO_ID && function != NO_ID)
        maps->functions[function] = WANTED;
}

void want_context(struct id_maps *maps, uint32_t tree, uint32_t context)
{
    if (maps->trees[tree] != NO_ID && context != NO_ID)
        maps->contexts[context] = WANTED;
}

static void want_functions(struct addition *addition)
{
    const struct profile *part = addition->part;

    for (uint32_t id = 0; id < part->context_count; id++)
        if (addition->maps.contexts[id] == WANTED)
            addition->maps.functions[part->contexts[id].function] = WANTED;
    for (uint32_t i = 0; i < part->loose_value_count; i++)
        want_function(&addition->maps, part->loose_values[i].tree, part->loose_values[i].function);
    for (uint32_t i = 0; i < part->hot_line_count; i++)
        want_function(&addition->maps, part->hot_lines[i].tree, part->hot_lines[i].function);
    for (uint32_t i = 0; i < part->alloc_site_count; i++)
        if (site_is_chosen(addition, &part->alloc_sites[i]))
            want_function(&addition->maps, part->alloc_sites[i].tree,
                          part->alloc_sites[i].function);
    for (uint32_t i = 0; i < part->thread_count; i++)
        for (uint32_t depth = 0; depth < part->threads[i].stack_depth; depth++)
            want_function(&addition->maps, part->threads[i].tree, part->threads[i].stack[depth]);
}

static void add_metrics(struct addition *addition)
{
    const struct profile *part = addition->part;
    const char *kinds = addition->options->alloc_kind;

    memset(addition->metrics, 0xff, sizeof addition->metrics);
    for (uint32_t metric = 0; metric < METRIC_ALLOC_COUNT; metric++)
        if (part->metrics[metric].recorded) {
            addition->metrics[metric] = metric;
            profile_record(addition->sum, metric);
        }
    for (uint32_t i = 0; i < part->event_count; i++) {
        uint32_t id = profile_add_event(addition->sum, &part->events[i]);
        if (id != NO_ID && part->metrics[METRIC_FIRST_EVENT + i].recorded)
            addition->metrics[METRIC_FIRST_EVENT + i] = METRIC_FIRST_EVENT + id;
    }
    for (uint32_t i = 0; i < part->alloc_kind_count; i++)
        if (!kinds || pattern_matches(kinds, part->alloc_kinds[i].name))
            addition->kinds[i] = profile_add_alloc_kind(addition->sum, &part->alloc_kinds[i]);
}

static void add_processes(struct addition *addition)
{
    struct profile *sum = addition->sum;
    const struct profile *part = addition->part;

    for (uint32_t i = 0; i < part->process_count; i++)
        profile_add_process(sum, &part->processes[i]);
    for (uint32_t i = 0; i < part->statistic_count; i++) {
        struct statistic statistic = part->statistics[i];
        statistic.process += addition->maps.first_process;
        profile_add_statistic(sum, &statistic);
    }
    for (uint32_t i = 0; i < part->warning_count; i++)
        profile_warn(sum, "%s", part->warnings[i]);
    sum->time_basis = part->time_basis;
    sum->partial |= part->partial;
    sum->losses.calls = plus(sum->losses.calls, part->losses.calls);
    sum->losses.contexts = plus(sum->losses.contexts, part->losses.contexts);
    sum->losses.samples = plus(sum->losses.samples, part->losses.samples);
    sum->losses.allocations = plus(sum->losses.allocations, part->losses.allocations);
}

static void add_modules(struct addition *addition)
{
    const struct profile *part = addition->part;

    for (uint32_t i = 0; i < part->module_count; i++)
        addition->modules[i] = profile_add_module(addition->sum, &part->modules[i]);
    for (uint32_t i = 0; i < part->segment_count; i++) {
        struct segment segment = part->segments[i];
        segment.module = addition->modules[segment.module];
        profile_add_segment(addition->sum, &segment);
    }
}

static void add_functions(struct addition *addition)
{
    for (uint32_t id = 0; id < addition->part->function_count; id++) {
        if (addition->maps.functions[id] == NO_ID)
            continue;
        struct function function = addition->part->functions[id];
        function.module = mapped(addition->modules, function.module);
        if (!addition->sum->has_ranges)
            function.process_count = 0;
        for (size_t kind = 0; kind < RANGE_KINDS; kind++) {
            function.ranges[kind].min_process += addition->maps.first_process;
            function.ranges[kind].max_process += addition->maps.first_process;
        }
        addition->maps.functions[id] = profile_add_function(addition->sum, &function);
    }
}

static void add_threads(struct addition *addition)
{
    struct profile *sum = addition->sum;

    for (uint32_t i = 0; i < addition->part->thread_count; i++) {
        struct thread thread = addition->part->threads[i];
        uint32_t *tree = &addition->maps.trees[thread.tree];
        if (*tree == NO_ID)
            continue;
        if (*tree == WANTED)
            *tree = tree_for(sum, &thread, addition->options->split, sum->tree_count);
        thread.tree = *tree;
        thread.process += addition->maps.first_process;
        uint32_t id = addition->maps.threads[i] = profile_add_thread(sum, &thread);
        for (uint32_t depth = 0; depth < thread.stack_depth; depth++)
            sum->threads[id].stack[depth] = mapped(addition->maps.functions, thread.stack[depth]);
    }
}

static void add_contexts(struct addition *addition)
{
    struct profile *sum = addition->sum;
    const struct profile *part = addition->part;
    uint32_t *contexts = addition->maps.contexts;

    for (uint32_t id = 0; id < part->context_count; id++) {
        const struct context *context = &part->contexts[id];
        if (contexts[id] == NO_ID)
            continue;
        contexts[id] = profile_context(sum, addition->maps.trees[context->tree],
                                       mapped(contexts, context->parent),
                                       addition->maps.functions[context->function]);
        sum->contexts[contexts[id]].flags |= context->flags;
    }
    for (size_t metric = 0; metric < METRIC_COUNT; metric++)
        for (uint32_t id = 0; addition->metrics[metric] != NO_ID && id < part->context_count; id++)
            if (contexts[id] != NO_ID)
                profile_charge(sum, addition->metrics[metric], contexts[id],
                               part->metrics[metric].context_self[id]);
}

static void add_timings(struct addition *addition)
{
    for (uint32_t i = 0; i < addition->part->timing_count; i++) {
        struct timing timing = addition->part->timings[i];
        bool has_tree = timing.tree != NO_ID;
        timing.tree = mapped(addition->maps.trees, timing.tree);
        timing.function = addition->maps.functions[timing.function];
        if (timing.function == NO_ID || (has_tree && timing.tree == NO_ID))
            continue;
        if (!has_tree && addition->options->thread)
            addition->sum->functions[timing.function].flags |= FUNCTION_SPREAD_UNKNOWN;
        else
            profile_add_timing(addition->sum, &timing);
    }
}

static void add_sparse_values(struct addition *addition)
{
    const struct profile *part = addition->part;

    for (uint32_t i = 0; i < part->loose_value_count; i++) {
        struct loose_value value = part->loose_values[i];
        value.tree = addition->maps.trees[value.tree];
        value.function = addition->maps.functions[value.function];
        value.metric = addition->metrics[value.metric];
        if (value.tree != NO_ID && value.metric != NO_ID)
            profile_add_loose_value(addition->sum, &value);
    }
    for (uint32_t i = 0; i < part->hot_line_count; i++) {
        struct hot_line line = part->hot_lines[i];
        line.tree = addition->maps.trees[line.tree];
        line.function = addition->maps.functions[line.function];
        if (line.tree != NO_ID)
            profile_add_hot_line(addition->sum, &line);
    }
    for (uint32_t i = 0; i < part->alloc_site_count; i++) {
        struct alloc_site site = part->alloc_sites[i];
        if (!site_is_chosen(addition, &site))
            continue;
        site.tree = addition->maps.trees[site.tree];
        site.function = addition->maps.functions[site.function];
        site.context = mapped(addition->maps.contexts, site.context);
        site.kind = addition->kinds[site.kind];
        profile_add_alloc_site(addition->sum, &site);
    }
}

static bool add(struct profile *sum, const struct profile *part, const struct sum_options *options,
                struct problem *problem)
{
    struct addition addition = {
        .sum = sum,
        .part = part,
        .options = options,
        .maps = {.trees = new_map(part->tree_count),
                 .threads = new_map(part->thread_count),
                 .functions = new_map(part->function_count),
                 .contexts = new_map(part->context_count),
                 .first_process = sum->process_count},
        .modules = new_map(part->module_count),
        .kinds = new_map(part->alloc_kind_count),
    };
    bool chosen = choose_trees(&addition, problem);

    if (chosen) {
        sum->has_ranges = (sum->has_ranges || !sum->process_count) && options->ranges &&
                          part->has_ranges && !options->thread;
        add_metrics(&addition);
        waits_want(part, &addition.maps);
        timeline_want(part, &addition.maps);
        want_contexts(&addition);
        want_functions(&addition);
        add_processes(&addition);
        add_modules(&addition);
        add_functions(&addition);
        add_threads(&addition);
        add_contexts(&addition);
        add_timings(&addition);
        add_sparse_values(&addition);
        waits_add(sum, part, &addition.maps);
        timeline_add(sum, part, &addition.maps);
    }
    free(addition.maps.trees);
    free(addition.maps.threads);
    free(addition.modules);
    free(addition.maps.functions);
    free(addition.maps.contexts);
    free(addition.kinds);
    return chosen;
}

/* Each function's range within a single process is just its value. */
static void set_own_ranges(struct profile *profile)
{
    profile_total_functions(profile);
    for (uint32_t id = 0; id < profile->function_count; id++) {
        const uint64_t values[RANGE_KINDS] = {
            [RANGE_CALLS] = function_self(profile, METRIC_CALLS, id),
            [RANGE_SELF] = function_self(profile, METRIC_TIME, id),
            [RANGE_TOTAL] = function_total(profile, METRIC_TIME, id),
            [RANGE_RAW_SELF] = function_self(profile, METRIC_RAW_TIME, id),
            [RANGE_RAW_TOTAL] = function_total(profile, METRIC_RAW_TIME, id),
        };
        profile->functions[id].process_count = 1;
        for (size_t kind = 0; kind < RANGE_KINDS; kind++)
            profile->functions[id].ranges[kind] = (struct range){values[kind], values[kind], 0, 0};
    }
    profile->has_ranges = true;
}

bool profile_add(struct profile *sum, const struct profile *part, const struct sum_options *options,
                 struct problem *problem)
{
    if (sum->process_count && sum->time_basis != part->time_basis)
        return FAIL(problem, "its time basis is %s, which cannot be added to the %s of the others",
                    time_basis_name(part->time_basis), time_basis_name(sum->time_basis));
    if (!options->ranges || part->process_count != 1)
        return add(sum, part, options, problem);

    struct sum_options choice = *options, rest = {.split = options->split, .ranges = true};
    struct profile *process = profile_new();
    choice.ranges = false;
    bool added = add(process, part, &choice, problem);
    if (added) {
        set_own_ranges(process);
        added = add(sum, process, &rest, problem);
    }
    profile_free(process);
    return added;
}
