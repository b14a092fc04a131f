#include "print/cells.h"

#include <stdlib.h>
#include <string.h>

#define TAG(measure, index) (FIRST_MEASURE_TAG * (1 + (measure)) + (unsigned)(index))

/* Less overhead than this share of the run cannot mislead, whatever the row's own time. */
#define NOTABLE_OVERHEAD 0.005

static const struct ratio {
    const char *key, *title, *part, *whole;
    enum column_type type;
} ratios[] = {
    {"ipc", "IPC", "instructions", "cycles", COLUMN_RATIO},
    {"cache_miss_rate", "cache-miss%", "cache-misses", "cache-references", COLUMN_SHARE},
    {"branch_miss_rate", "branch-miss%", "branch-misses", "branch-instructions", COLUMN_SHARE},
};

struct cell cell_owning(char *text)
{
    static char *kept[2];

    free(kept[1]);
    kept[1] = kept[0];
    kept[0] = text;
    return cell_text(text);
}

struct cell cell_function(const struct profile *profile, const struct options *options, uint32_t id)
{
    struct cell cell =
        cell_text(options->format == FORMAT_TEXT ? function_title(profile, options, id)
                                                 : profile->functions[id].name);

    if (profile->functions[id].flags & FUNCTION_INLINED)
        cell.suffix = " (inlined)";
    return cell;
}

struct cell cell_location(const char *file, uint32_t line)
{
    struct cell cell = cell_owning(file ? format_text("%s:%u", basename(file), line) : NULL);

    cell.style = STYLE_DIM;
    return cell;
}

struct cell cell_line(uint32_t line)
{
    return line ? cell_number(line) : cell_unknown();
}

struct cell cell_share(uint64_t part, uint64_t whole)
{
    return part == NOT_MEASURED ? cell_unknown() : cell_real(share_of(part, whole));
}

struct cell cell_estimated(struct cell cell, bool is_estimate)
{
    if (is_estimate && cell.known) {
        cell.mark = '~';
        cell.legend = "~ Estimated from samples, or from a part of the calls or allocations.";
    }
    return cell;
}

struct cell cell_noting_wait(struct cell name, const struct function *function)
{
    if (function->flags & FUNCTION_WAIT) {
        name.suffix = function->flags & FUNCTION_UNINSTRUMENTED ? NULL : " (waiting)";
        name.legend = NULL;
        name.style = STYLE_BLUE;
    }
    return name;
}

bool share_is_chosen(const struct options *options, uint64_t part, uint64_t whole)
{
    return share_of(part, whole) >= options->min_share;
}

void columns_set_time_unit(struct column *columns, size_t count, const struct profile *profile)
{
    for (size_t i = 0; i < count; i++)
        if (columns[i].unit == UNIT_NANOSECONDS)
            columns[i].unit = metric_unit(profile, METRIC_TIME);
}

struct column *columns_copy(const struct column *columns, size_t count,
                            const struct profile *profile)
{
    struct column *copy = copy_array(columns, count, sizeof *columns);

    columns_set_time_unit(copy, count, profile);
    return copy;
}

void columns_add(struct columns *columns, const struct column *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        APPEND(columns->items, columns->count, items[i]);
}

void columns_free(struct columns *columns)
{
    free(columns->items);
    lookup_clear(&columns->keys);
}

static const char *joined(struct columns *columns, const char *start, const char *end)
{
    char *text = format_text("%s%s", start, end);
    const char *kept = lookup_intern(&columns->keys, text);

    free(text);
    return kept;
}

const char *measure_key(struct columns *columns, const struct profile *profile, enum metric metric,
                        enum measure measure)
{
    bool is_total = measure == MEASURE_TOTAL;

    if (metric == METRIC_TIME || metric == METRIC_RAW_TIME)
        return is_total ? "total_ns" : "self_ns";
    if (metric == METRIC_CPU)
        return is_total ? "total_cpu_ns" : "cpu_ns";
    return joined(columns, is_total ? "total_" : "", metric_name(profile, metric));
}

static void add_measure(struct columns *columns, const struct profile *profile, enum metric metric,
                        enum measure measure, unsigned flags)
{
    static const char *const titles[METRIC_FIRST_EVENT] = {
        [METRIC_CALLS] = "calls",        [METRIC_CPU] = "cpu",
        [METRIC_ALLOC_COUNT] = "allocs", [METRIC_ALLOC_BYTES] = "allocated",
        [METRIC_PEAK_BYTES] = "at-peak", [METRIC_LEAKED_BYTES] = "leaked"};
    bool is_event = metric >= METRIC_FIRST_EVENT;
    const char *title = is_event ? metric_name(profile, metric) : titles[metric];

    APPEND(columns->items, columns->count,
           (struct column){measure_key(columns, profile, metric, measure),
                           joined(columns, measure == MEASURE_TOTAL ? "total-" : "", title),
                           COLUMN_NUMBER, metric_unit(profile, metric),
                           flags | (is_event ? COLUMN_NA : 0), TAG(measure, metric)});
}

/* METRIC_COUNT if the profile has no counts of it. */
static enum metric event_named(const struct profile *profile, const char *name)
{
    for (uint32_t i = 0; i < profile->event_count; i++)
        if (strcmp(profile->events[i].name, name) == 0 &&
            profile->metrics[METRIC_FIRST_EVENT + i].recorded)
            return METRIC_FIRST_EVENT + i;
    return METRIC_COUNT;
}

static unsigned flags_for(const struct profile *profile, enum metric metric)
{
    if (metric == METRIC_CALLS || metric == METRIC_PEAK_BYTES ||
        (metric == METRIC_CPU && profile->time_basis == TIME_CPU))
        return COLUMN_EXTRA;
    return metric == METRIC_ALLOC_COUNT ? COLUMN_OPTIONAL : COLUMN_SECONDARY;
}

void columns_add_measures(struct columns *columns, const struct profile *profile,
                          enum metric chosen, enum measure shown)
{
    add_measure(columns, profile, METRIC_CALLS, MEASURE_TOTAL,
                chosen == METRIC_CALLS && shown == MEASURE_TOTAL ? 0 : COLUMN_EXTRA);
    for (enum metric metric = METRIC_CPU; metric < METRIC_FIRST_EVENT + profile->event_count;
         metric++) {
        unsigned flags = metric == chosen ? 0 : flags_for(profile, metric);
        if (metric < METRIC_FIRST_EVENT && !profile->metrics[metric].recorded)
            continue;
        for (enum measure measure = MEASURE_SELF; measure <= MEASURE_TOTAL; measure++)
            add_measure(columns, profile, metric, measure, measure == shown ? flags : COLUMN_EXTRA);
    }
    for (size_t i = 0; i < LENGTH(ratios); i++)
        if (event_named(profile, ratios[i].part) != METRIC_COUNT &&
            event_named(profile, ratios[i].whole) != METRIC_COUNT)
            APPEND(columns->items, columns->count,
                   (struct column){ratios[i].key, ratios[i].title, ratios[i].type, UNIT_COUNT,
                                   COLUMN_SECONDARY, TAG(MEASURE_RATIO, i)});
}

uint64_t subject_value(struct subject subject, enum metric metric, enum measure measure)
{
    const struct profile *profile = subject.profile;

    if (!function_has(profile, metric, subject.function))
        return NOT_MEASURED;
    if (subject.context == NO_ID)
        return (measure == MEASURE_SELF ? function_self : function_total)(profile, metric,
                                                                          subject.function);
    return (measure == MEASURE_SELF ? context_self : context_total)(profile, metric,
                                                                    subject.context);
}

struct cell cell_measure(struct subject subject, enum metric metric, enum measure measure)
{
    const struct profile *profile = subject.profile;
    struct cell cell = cell_number(subject_value(subject, metric, measure));

    if (metric == METRIC_CALLS)
        return cell_estimated(cell,
                              subject.context != NO_ID && profile->contexts[subject.context].flags &
                                                              CONTEXT_CALLS_ESTIMATED);
    if (metric != METRIC_TIME && metric != METRIC_RAW_TIME)
        return cell_estimated(cell, cell.number && metric_is_estimated(profile, metric));
    return cell_estimated(cell,
                          subject.context == NO_ID
                              ? profile->functions[subject.function].flags & FUNCTION_ESTIMATED
                              : profile->contexts[subject.context].flags & CONTEXT_ESTIMATED);
}

struct cell cell_of_tag(struct subject subject, unsigned tag)
{
    enum measure measure = tag / FIRST_MEASURE_TAG - 1;
    unsigned index = tag % FIRST_MEASURE_TAG;

    if (measure != MEASURE_RATIO)
        return cell_measure(subject, index, measure);
    measure = subject.context == NO_ID ? MEASURE_SELF : MEASURE_TOTAL;
    uint64_t whole =
        subject_value(subject, event_named(subject.profile, ratios[index].whole), measure);
    uint64_t part =
        subject_value(subject, event_named(subject.profile, ratios[index].part), measure);
    return whole ? cell_share(part, whole) : cell_unknown();
}

struct cell cell_subject(struct subject subject, const struct options *options)
{
    const struct profile *profile = subject.profile;
    struct cell cell = cell_function(profile, options, subject.function);
    uint64_t net = subject_value(subject, METRIC_TIME, MEASURE_SELF);
    uint64_t overhead = minus(subject_value(subject, METRIC_RAW_TIME, MEASURE_SELF), net);

    if (!cell.suffix && overhead > net &&
        share_of(overhead, profile->metrics[METRIC_RAW_TIME].sum) >= NOTABLE_OVERHEAD) {
        cell.suffix = " *";
        cell.legend = "* Mostly overhead: the hooks in it cost more than its own code, so its "
                      "time is rough.";
    }
    return cell;
}
