#include "views/whole.h"

#include <stdlib.h>

#include "print/cells.h"
#include "print/commands.h"
#include "print/summary.h"
#include "views/slow.h"
#include "views/waits.h"

static void write_segments(const struct profile *profile, uint32_t module, struct json *json)
{
    json_array(json, "segments");
    for (uint32_t i = 0; i < profile->segment_count; i++) {
        const struct segment *segment = &profile->segments[i];
        if (segment->module != module)
            continue;
        json_object(json, NULL);
        json_number(json, "address", segment->address);
        json_number(json, "size", segment->size);
        json_number(json, "file_offset", segment->file_offset);
        json_string(json, "permissions", segment_permissions(segment));
        json_object_end(json);
    }
    json_array_end(json);
}

static void write_modules(const struct profile *profile, struct json *json)
{
    json_array(json, "modules");
    for (uint32_t id = 0; id < profile->module_count; id++) {
        const struct module *module = &profile->modules[id];
        json_object(json, NULL);
        json_string(json, "name", module_name(profile, id));
        json_string(json, "path", module->path);
        json_string(json, "build_id", *module->build_id ? module->build_id : NULL);
        json_number(json, "bias", module->bias);
        write_segments(profile, id, json);
        json_object_end(json);
    }
    json_array_end(json);
}

static void write_events(const struct profile *profile, struct json *json)
{
    json_array(json, "events");
    for (uint32_t i = 0; i < profile->event_count; i++) {
        const struct event *event = &profile->events[i];
        const struct metric_values *values = &profile->metrics[METRIC_FIRST_EVENT + i];
        json_object(json, NULL);
        json_string(json, "name", event->name);
        json_number(json, "count", values->recorded ? values->sum : NOT_MEASURED);
        json_string(json, "source", event_source_name(event->source));
        json_boolean(json, "estimated", event->scaled);
        json_string(json, "reason", event->reason);
        json_object_end(json);
    }
    json_array_end(json);
}

static void write_alloc_kinds(const struct profile *profile, struct json *json)
{
    json_array(json, "alloc_kinds");
    for (uint32_t i = 0; i < profile->alloc_kind_count; i++) {
        const struct alloc_kind *kind = &profile->alloc_kinds[i];
        bool is_trap = kind->source == KPRF_ALLOC_TRAP;
        json_object(json, NULL);
        json_string(json, "name", kind->name);
        json_number(json, "interval", kind->interval);
        json_boolean(json, "estimated", kind->interval > 1);
        json_number(json, "peak_bytes", is_trap ? NOT_MEASURED : kind->peak_bytes);
        json_number(json, "leaked_bytes", is_trap ? NOT_MEASURED : kind->live_bytes);
        json_object_end(json);
    }
    json_array_end(json);
}

static void write_statistics(const struct profile *profile, struct json *json)
{
    json_array(json, "statistics");
    for (uint32_t i = 0; i < profile->statistic_count; i++) {
        const struct statistic *statistic = &profile->statistics[i];
        json_object(json, NULL);
        json_signed(json, "pid", profile->processes[statistic->process].pid);
        json_number(json, "id", statistic->id);
        json_string(json, "name", statistic->name);
        json_string(json, "kind", statistic_type_name(statistic->type));
        json_signed(json, "value", statistic->value);
        json_object_end(json);
    }
    json_array_end(json);
}

void whole_write_surroundings(const struct profile *profile, struct json *json)
{
    summary_json(profile, json);
    summary_json_processes(profile, json);
    commands_write_json(profile, json);
    threads_write_json(profile, json);
    write_modules(profile, json);
    write_events(profile, json);
    write_alloc_kinds(profile, json);
    write_statistics(profile, json);
}

static void write_counters(struct subject subject, const char *key, enum measure measure,
                           struct json *json)
{
    json_object(json, key);
    for (uint32_t i = 0; i < subject.profile->event_count; i++)
        json_number(json, subject.profile->events[i].name,
                    subject_value(subject, METRIC_FIRST_EVENT + i, measure));
    json_object_end(json);
}

/* A function has the key of each self value even where that was not recorded. */
static void write_measures(struct subject subject, const struct columns *columns, struct json *json)
{
    static const char *const keys[METRIC_FIRST_EVENT][2] = {
        [METRIC_CPU] = {"cpu_ns", "total_cpu_ns"},
        [METRIC_ALLOC_COUNT] = {"alloc_count", "total_alloc_count"},
        [METRIC_ALLOC_BYTES] = {"alloc_bytes", "total_alloc_bytes"},
        [METRIC_PEAK_BYTES] = {"peak_bytes", "total_peak_bytes"},
        [METRIC_LEAKED_BYTES] = {"leaked_bytes", "total_leaked_bytes"},
    };
    const struct profile *profile = subject.profile;
    bool is_function = subject.context == NO_ID;

    json_number(json, "calls", subject_value(subject, METRIC_CALLS, MEASURE_SELF));
    json_number(json, "total_ns", subject_value(subject, profile->time, MEASURE_TOTAL));
    json_number(json, "self_ns", subject_value(subject, profile->time, MEASURE_SELF));
    for (enum metric metric = METRIC_CPU; metric < METRIC_FIRST_EVENT; metric++) {
        if (is_function || profile->metrics[metric].recorded)
            json_number(json, keys[metric][0], subject_value(subject, metric, MEASURE_SELF));
        if (profile->metrics[metric].recorded)
            json_number(json, keys[metric][1], subject_value(subject, metric, MEASURE_TOTAL));
    }
    if (profile->event_count) {
        write_counters(subject, "counters", MEASURE_SELF, json);
        write_counters(subject, "total_counters", MEASURE_TOTAL, json);
    } else if (is_function) {
        json_null(json, "counters");
    }
    for (const struct column *column = columns->items; column < columns->items + columns->count;
         column++)
        if (column->type != COLUMN_NUMBER)
            json_cell(json, column, cell_of_tag(subject, column->tag));
}

static void write_spread(const struct spread *spread, struct json *json)
{
    json_number(json, "min_ns", spread->measured ? spread->min : NOT_MEASURED);
    json_number(json, "max_ns", spread->measured ? spread->max : NOT_MEASURED);
    json_number(json, "self_min_ns", spread->measured ? spread->self_min : NOT_MEASURED);
    json_number(json, "self_max_ns", spread->measured ? spread->self_max : NOT_MEASURED);
    json_number(json, "p50_ns", spread_percentile(spread, 50));
    json_number(json, "p90_ns", spread_percentile(spread, 90));
    json_number(json, "p99_ns", spread_percentile(spread, 99));
    json_number(json, "p999_ns", spread_percentile(spread, 99.9));
}

static void write_function(const struct profile *profile, uint32_t id,
                           const struct columns *columns, struct json *json)
{
    const struct function *function = &profile->functions[id];

    json_object(json, NULL);
    json_number(json, "id", id);
    json_string(json, "name", function->name);
    json_string(json, "symbol", function->symbol);
    json_string(json, "module",
                function->module == NO_ID ? NULL : profile->modules[function->module].path);
    json_string(json, "file", function->file);
    json_number(json, "line", function->line ? function->line : NOT_MEASURED);
    write_measures((struct subject){profile, id, NO_ID}, columns, json);
    json_number(json, "timed_calls",
                function_has(profile, METRIC_CALLS, id) ? function->timed_calls : NOT_MEASURED);
    json_number(json, "calls_made",
                function_has(profile, METRIC_CALLS, id) ? function->calls_made : NOT_MEASURED);
    json_boolean(json, "estimated", function->flags & FUNCTION_ESTIMATED);
    json_boolean(json, "count_only", function->flags & FUNCTION_COUNTED);
    json_boolean(json, "wait", function->flags & FUNCTION_WAIT);
    json_boolean(json, "inlined", function->flags & FUNCTION_INLINED);
    json_boolean(json, "imported", function->flags & FUNCTION_IMPORTED);
    json_number(json, "mean_ns", function_mean(profile, id, false));
    json_number(json, "self_mean_ns", function_mean(profile, id, true));
    write_spread(&function->spread, json);
    json_object_end(json);
}

static void write_context(const struct profile *profile, uint32_t id, const struct columns *columns,
                          struct json *json)
{
    const struct context *context = &profile->contexts[id];

    json_object(json, NULL);
    json_number(json, "id", id);
    json_number(json, "parent", context->parent == NO_ID ? NOT_MEASURED : context->parent);
    json_number(json, "function", context->function);
    write_measures((struct subject){profile, context->function, id}, columns, json);
    json_boolean(json, "estimated", context->flags & CONTEXT_ESTIMATED);
    json_boolean(json, "calls_estimated", context->flags & CONTEXT_CALLS_ESTIMATED);
    json_boolean(json, "truncated", context->flags & CONTEXT_CUT);
    json_object_end(json);
}

void whole_print(const struct profile *profile, struct id_list functions, struct id_list contexts,
                 FILE *out)
{
    bool *has_function = allocate(profile->function_count, sizeof(bool));
    bool *has_context = allocate(profile->context_count, sizeof(bool));
    struct json *json = json_begin(out);
    struct columns columns = {0};

    columns_add_measures(&columns, profile, profile->time, MEASURE_SELF);
    whole_write_surroundings(profile, json);
    waits_write_json(profile, json);
    slow_write_json(profile, json);
    json_array(json, "functions");
    for (uint32_t i = 0; i < functions.count; i++) {
        uint32_t id = functions.ids ? functions.ids[i] : i;
        has_function[id] = true;
        write_function(profile, id, &columns, json);
    }
    json_array_end(json);
    json_array(json, "contexts");
    for (uint32_t i = 0; i < contexts.count; i++) {
        uint32_t id = contexts.ids ? contexts.ids[i] : i;
        const struct context *context = &profile->contexts[id];
        has_context[id] = has_function[context->function] &&
                          (context->parent == NO_ID || has_context[context->parent]);
        if (has_context[id])
            write_context(profile, id, &columns, json);
    }
    json_array_end(json);
    json_end(json);
    columns_free(&columns);
    free(has_function);
    free(has_context);
}
