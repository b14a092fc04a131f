/* A profile's life, and adding all but contexts to it. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "model/indexes.h"

struct profile *profile_new(void)
{
    struct profile *profile = allocate(1, sizeof *profile);

    profile->time = METRIC_TIME;
    profile->indexes = allocate(1, sizeof *profile->indexes);
    return profile;
}

void profile_drop_indexes(struct profile *profile)
{
    struct profile_indexes *indexes = profile->indexes;
    struct lookup *tables[] = {
        &indexes->modules,    &indexes->segments,    &indexes->functions,   &indexes->loose_values,
        &indexes->hot_lines,  &indexes->alloc_kinds, &indexes->alloc_sites, &indexes->warnings,
        &indexes->tree_names, &indexes->roots,       &indexes->timings,
    };

    for (size_t i = 0; i < LENGTH(tables); i++)
        lookup_clear(tables[i]);
    while (indexes->overflow_count)
        lookup_clear(&indexes->overflows[--indexes->overflow_count]);
    free(indexes->overflows);
    indexes->overflows = NULL;
    free(indexes->links);
    indexes->links = NULL;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        free(profile->metrics[i].context_self);
        free(profile->metrics[i].context_total);
        free(profile->metrics[i].function_self);
        free(profile->metrics[i].function_total);
    }
    for (uint32_t i = 0; i < profile->function_count; i++)
        free(profile->functions[i].spread.bins);
    for (uint32_t i = 0; i < profile->timing_count; i++)
        free(profile->timings[i].spread.bins);
    waits_free(profile);
    timeline_free(profile);
    for (uint32_t i = 0; i < profile->thread_count; i++)
        free(profile->threads[i].stack);
    profile_drop_indexes(profile);
    lookup_clear(&profile->indexes->texts);
    void *parts[] = {
        profile->contexts, profile->functions,   profile->loose_values, profile->hot_lines,
        profile->modules,  profile->segments,    profile->processes,    profile->threads,
        profile->events,   profile->alloc_kinds, profile->alloc_sites,  profile->statistics,
        profile->warnings, profile->timings,     profile->indexes,
    };
    for (size_t i = 0; i < LENGTH(parts); i++)
        free(parts[i]);
    free(profile);
}

const char *profile_text(struct profile *profile, const char *text)
{
    return text ? lookup_intern(&profile->indexes->texts, text) : NULL;
}

static const char *text_or_empty(struct profile *profile, const char *text)
{
    return lookup_intern(&profile->indexes->texts, text ? text : "");
}

/* Equal texts share an address, so that a key is a few words. */
#define FIND(table, new_id, ...)                                          \
    lookup_add(&profile->indexes->table, (const uint64_t[]){__VA_ARGS__}, \
               sizeof(const uint64_t[]){__VA_ARGS__}, new_id)

uint32_t profile_add_module(struct profile *profile, const struct module *module)
{
    struct module copy = *module;

    copy.path = text_or_empty(profile, module->path);
    copy.build_id = text_or_empty(profile, module->build_id);
    uint32_t id = FIND(modules, profile->module_count, (uintptr_t)copy.build_id,
                       *copy.build_id ? 0 : (uintptr_t)copy.path);
    if (id == profile->module_count)
        APPEND(profile->modules, profile->module_count, copy);
    return id;
}

void profile_add_segment(struct profile *profile, const struct segment *segment)
{
    if (FIND(segments, profile->segment_count, segment->module, segment->address) ==
        profile->segment_count)
        APPEND(profile->segments, profile->segment_count, *segment);
}

static void add_ranges(struct function *sum, const struct function *part)
{
    for (size_t kind = 0; part->process_count && kind < RANGE_KINDS; kind++) {
        struct range *range = &sum->ranges[kind];
        const struct range *other = &part->ranges[kind];
        if (!sum->process_count || other->min < range->min) {
            range->min = other->min;
            range->min_process = other->min_process;
        }
        if (!sum->process_count || other->max > range->max) {
            range->max = other->max;
            range->max_process = other->max_process;
        }
    }
    sum->process_count += part->process_count;
}

uint32_t profile_add_function(struct profile *profile, const struct function *function)
{
    const char *symbol = profile_text(profile, function->symbol);
    bool address_suffices = function->address && function->module != NO_ID &&
                            *profile->modules[function->module].build_id;
    uint32_t id = FIND(functions, profile->function_count, function->module, function->address,
                       address_suffices ? 0 : (uintptr_t)symbol,
                       function->flags & (FUNCTION_REGION | FUNCTION_WAIT));

    if (id == profile->function_count)
        APPEND(profile->functions, profile->function_count,
               (struct function){.module = function->module,
                                 .address = function->address,
                                 .flags = function->flags & ~(uint32_t)FUNCTION_ESTIMATED});
    struct function *sum = &profile->functions[id];
    if (!sum->symbol)
        sum->symbol = symbol;
    if (!sum->twins)
        sum->twins = profile_text(profile, function->twins);
    if (!sum->file) {
        sum->file = profile_text(profile, function->file);
        sum->line = function->line;
    }
    if (!(function->flags & FUNCTION_UNINSTRUMENTED))
        sum->flags &= ~(uint32_t)FUNCTION_UNINSTRUMENTED;
    sum->flags |= function->flags & (FUNCTION_COUNTED | FUNCTION_PINNED | FUNCTION_IMPORTED |
                                     FUNCTION_SPREAD_UNKNOWN);
    sum->hook_ns = plus(sum->hook_ns, function->hook_ns);
    sum->saving_ns = plus(sum->saving_ns, function->saving_ns);
    add_ranges(sum, function);
    return id;
}

void profile_add_timing(struct profile *profile, const struct timing *timing)
{
    struct function *function = &profile->functions[timing->function];

    if (!timing->calls && !timing->spread.measured)
        return;
    uint32_t id = FIND(timings, profile->timing_count, timing->tree, timing->function);
    if (id == profile->timing_count)
        APPEND(profile->timings, profile->timing_count,
               (struct timing){.tree = timing->tree, .function = timing->function});
    struct timing *sum = &profile->timings[id];
    sum->calls = plus(sum->calls, timing->calls);
    spread_add(&sum->spread, &timing->spread);
    function->timed_calls = plus(function->timed_calls, timing->calls);
    spread_add(&function->spread, &timing->spread);
}

uint32_t profile_add_alloc_kind(struct profile *profile, const struct alloc_kind *kind)
{
    const char *name = text_or_empty(profile, kind->name);
    uint32_t id = FIND(alloc_kinds, profile->alloc_kind_count, (uintptr_t)name, kind->source);

    if (id == profile->alloc_kind_count)
        APPEND(profile->alloc_kinds, profile->alloc_kind_count,
               (struct alloc_kind){.name = name, .source = kind->source});
    struct alloc_kind *sum = &profile->alloc_kinds[id];
    sum->interval = greatest(sum->interval, kind->interval);
    sum->live_bytes = plus(sum->live_bytes, kind->live_bytes);
    sum->peak_bytes = plus(sum->peak_bytes, kind->peak_bytes);
    return id;
}

uint32_t profile_add_event(struct profile *profile, const struct event *event)
{
    const char *name = text_or_empty(profile, event->name);
    bool available = event->source != KPRF_EVENT_UNAVAILABLE;
    uint32_t id = 0;

    while (id < profile->event_count && profile->events[id].name != name)
        id++;
    if (id == MAX_EVENTS)
        return NO_ID;
    if (id == profile->event_count)
        APPEND(profile->events, profile->event_count,
               (struct event){.name = name, .source = event->source});
    struct event *sum = &profile->events[id];
    sum->gaps |= event->gaps || available != (sum->source != KPRF_EVENT_UNAVAILABLE);
    sum->scaled |= event->scaled;
    if (!sum->reason)
        sum->reason = profile_text(profile, event->reason);
    if (sum->source == KPRF_EVENT_UNAVAILABLE)
        sum->source = event->source;
    if (available)
        profile_record(profile, METRIC_FIRST_EVENT + id);
    return id;
}

void profile_add_loose_value(struct profile *profile, const struct loose_value *value)
{
    uint32_t id =
        FIND(loose_values, profile->loose_value_count, value->tree, value->function, value->metric);

    profile_record(profile, value->metric);
    if (id == profile->loose_value_count) {
        APPEND(profile->loose_values, profile->loose_value_count, *value);
        return;
    }
    struct loose_value *sum = &profile->loose_values[id];
    sum->self = plus_signed(sum->self, value->self);
    sum->total = plus(sum->total, value->total);
    sum->calls_made = plus(sum->calls_made, value->calls_made);
}

void profile_add_hot_line(struct profile *profile, const struct hot_line *line)
{
    const char *file = profile_text(profile, line->file);
    uint32_t id = FIND(hot_lines, profile->hot_line_count, line->tree, line->function,
                       (uintptr_t)file, line->line);

    if (id == profile->hot_line_count)
        APPEND(profile->hot_lines, profile->hot_line_count,
               (struct hot_line){line->tree, line->function, file, line->line, 0});
    profile->hot_lines[id].cpu_ns = plus(profile->hot_lines[id].cpu_ns, line->cpu_ns);
}

void profile_add_alloc_site(struct profile *profile, const struct alloc_site *site)
{
    uint32_t id = FIND(alloc_sites, profile->alloc_site_count, site->tree, site->function,
                       site->context, site->kind, site->large);

    if (id == profile->alloc_site_count)
        APPEND(profile->alloc_sites, profile->alloc_site_count,
               (struct alloc_site){site->tree, site->function, site->context, site->kind,
                                   site->large, 0, 0, 0, 0});
    struct alloc_site *sum = &profile->alloc_sites[id];
    sum->count = plus(sum->count, site->count);
    sum->bytes = plus(sum->bytes, site->bytes);
    sum->peak_bytes = plus(sum->peak_bytes, site->peak_bytes);
    sum->leaked_bytes = plus(sum->leaked_bytes, site->leaked_bytes);
}

void profile_warn(struct profile *profile, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    const char *warning = profile_text(profile, text);
    free(text);
    if (FIND(warnings, profile->warning_count, (uintptr_t)warning) == profile->warning_count)
        APPEND(profile->warnings, profile->warning_count, warning);
}

uint32_t profile_add_process(struct profile *profile, const struct process *process)
{
    struct process copy = *process;

    copy.input = text_or_empty(profile, process->input);
    copy.command = text_or_empty(profile, process->command);
    copy.host = text_or_empty(profile, process->host);
    APPEND(profile->processes, profile->process_count, copy);
    return profile->process_count - 1;
}

uint32_t profile_add_thread(struct profile *profile, const struct thread *thread)
{
    struct thread copy = *thread;

    copy.name = text_or_empty(profile, thread->name);
    copy.stack = copy_array(thread->stack, thread->stack_depth, sizeof *copy.stack);
    if (thread->tree >= profile->tree_count)
        profile->tree_count = thread->tree + 1;
    APPEND(profile->threads, profile->thread_count, copy);
    return profile->thread_count - 1;
}

void profile_add_statistic(struct profile *profile, const struct statistic *statistic)
{
    struct statistic copy = *statistic;

    copy.name = text_or_empty(profile, statistic->name);
    APPEND(profile->statistics, profile->statistic_count, copy);
}
