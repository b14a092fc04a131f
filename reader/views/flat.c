/* `flat`: one row for each function. */
#include <stdlib.h>
#include <string.h>

#include "print/cells.h"
#include "print/commands.h"
#include "views/views.h"
#include "views/waits.h"
#include "views/whole.h"

enum field {
    SELF_SHARE,
    BAR,
    SELF,
    TOTAL_SHARE,
    TOTAL,
    CALLS,
    CALLS_MADE,
    TIMED_CALLS,
    MIN,
    MEAN,
    MAX,
    P50,
    P90,
    P99,
    P999,
    SELF_MIN,
    SELF_MEAN,
    SELF_MAX,
    OVERHEAD,
    ESTIMATED,
    NAME,
    LOCATION,
    SYMBOL,
    MODULE,
    FILE_PATH,
    LINE,
};

static const struct column before_measures[] = {
    {"self_share", "self%", COLUMN_SHARE, UNIT_COUNT, 0, SELF_SHARE},
    {"bar", "", COLUMN_BAR, UNIT_COUNT, COLUMN_OPTIONAL, BAR},
    {"self_ns", "self", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, SELF},
    {"total_share", "total%", COLUMN_SHARE, UNIT_COUNT, COLUMN_EXTRA, TOTAL_SHARE},
    {"total_ns", "total", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, TOTAL},
    {"calls", "calls", COLUMN_NUMBER, UNIT_COUNT, 0, CALLS},
    {"calls_made", "calls-made", COLUMN_NUMBER, UNIT_COUNT, COLUMN_EXTRA, CALLS_MADE},
};

static const struct column after_measures[] = {
    {"timed_calls", "timed", COLUMN_NUMBER, UNIT_COUNT, COLUMN_EXTRA, TIMED_CALLS},
    {"min_ns", "raw-min", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_EXTRA, MIN},
    {"mean_ns", "mean", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_OPTIONAL, MEAN},
    {"p50_ns", "raw-p50", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_EXTRA, P50},
    {"p90_ns", "raw-p90", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_EXTRA, P90},
    {"p99_ns", "raw-p99", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_EXTRA, P99},
    {"p999_ns", "raw-p99.9", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_EXTRA, P999},
    {"max_ns", "raw-max", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_EXTRA, MAX},
    {"self_min_ns", "raw-self-min", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_EXTRA, SELF_MIN},
    {"self_mean_ns", "self-mean", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_EXTRA, SELF_MEAN},
    {"self_max_ns", "raw-self-max", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_EXTRA, SELF_MAX},
    {"overhead_ns", "overhead", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_EXTRA, OVERHEAD},
    {"estimated", "estimated", COLUMN_BOOLEAN, UNIT_COUNT, COLUMN_EXTRA, ESTIMATED},
    {"name", "function", COLUMN_TEXT, UNIT_COUNT, 0, NAME},
    {"location", "location", COLUMN_TEXT, UNIT_COUNT, COLUMN_OPTIONAL | COLUMN_TEXT_ONLY, LOCATION},
    {"symbol", "symbol", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA, SYMBOL},
    {"module", "module", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA, MODULE},
    {"file", "file", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA, FILE_PATH},
    {"line", "line", COLUMN_ID, UNIT_COUNT, COLUMN_EXTRA, LINE},
};

struct flat {
    const struct profile *profile;
    const struct options *options;
    enum metric metric;
    uint32_t *functions; /* by row */
    uint32_t count;
    uint64_t whole;   /* of the metric; for time, without waiting */
    uint64_t largest; /* fills the bar */
};

static bool is_waiting(const struct flat *flat, uint32_t id)
{
    return flat->metric == flat->profile->time &&
           flat->profile->functions[id].flags & FUNCTION_WAIT;
}

/* There, waits have a list of their own. */
static bool is_first_screen(const struct flat *flat)
{
    const struct options *options = flat->options;

    return options->format == FORMAT_TEXT && flat->metric == flat->profile->time &&
           !options->name && !options->module;
}

static struct cell spread_cell(const struct spread *spread, enum field field)
{
    if (!spread->measured)
        return cell_unknown();
    switch (field) {
    case MIN:
        return cell_number(spread->min);
    case MAX:
        return cell_number(spread->max);
    case SELF_MIN:
        return cell_number(spread->self_min);
    case SELF_MAX:
        return cell_number(spread->self_max);
    case P999:
        return cell_number(spread_percentile(spread, 99.9));
    default:
        return cell_number(spread_percentile(spread, field == P50 ? 50 : field == P90 ? 90 : 99));
    }
}

static struct cell naming_cell(const struct flat *flat, struct subject subject, enum field field)
{
    const struct function *function = &flat->profile->functions[subject.function];

    switch (field) {
    case NAME:
        return cell_noting_wait(cell_subject(subject, flat->options), function);
    case LOCATION:
        return cell_location(function->file, function->line);
    case SYMBOL:
        return cell_text(function->symbol);
    case MODULE:
        return cell_text(module_name(flat->profile, function->module));
    case FILE_PATH:
        return cell_text(function->file);
    default:
        return cell_line(function->line);
    }
}

static struct cell flat_cell(const void *data, uint32_t row, const struct column *column)
{
    const struct flat *flat = data;
    const struct profile *profile = flat->profile;
    uint32_t id = flat->functions[row];
    const struct function *function = &profile->functions[id];
    struct subject subject = {profile, id, NO_ID};
    uint64_t own =
        is_waiting(flat, id) ? NOT_MEASURED : subject_value(subject, flat->metric, MEASURE_SELF);

    if (column->tag >= FIRST_MEASURE_TAG)
        return cell_of_tag(subject, column->tag);
    switch (column->tag) {
    case SELF_SHARE:
        return cell_share(own, flat->whole);
    case TOTAL_SHARE:
        return cell_share(subject_value(subject, flat->metric, MEASURE_TOTAL),
                          profile->metrics[flat->metric].sum);
    case BAR:
        return cell_share(own, flat->largest);
    case SELF:
        return cell_measure(subject, profile->time, MEASURE_SELF);
    case TOTAL:
        return cell_measure(subject, profile->time, MEASURE_TOTAL);
    case CALLS:
        return cell_measure(subject, METRIC_CALLS, MEASURE_SELF);
    case CALLS_MADE:
        return function_has(profile, METRIC_CALLS, id) ? cell_number(function->calls_made)
                                                       : cell_unknown();
    case TIMED_CALLS:
        return function_has(profile, METRIC_CALLS, id) ? cell_number(function->timed_calls)
                                                       : cell_unknown();
    case MEAN:
    case SELF_MEAN:
        return cell_estimated(cell_number(function_mean(profile, id, column->tag == SELF_MEAN)),
                              function->flags & FUNCTION_ESTIMATED);
    case OVERHEAD:
        if (profile->time_basis != TIME_WALL || !function_has(profile, METRIC_TIME, id))
            return cell_unknown();
        return cell_number(minus(function_self(profile, METRIC_RAW_TIME, id),
                                 function_self(profile, METRIC_TIME, id)));
    case ESTIMATED:
        return cell_number((function->flags & FUNCTION_ESTIMATED) != 0);
    default:
        return column->tag >= NAME ? naming_cell(flat, subject, column->tag)
                                   : spread_cell(&function->spread, column->tag);
    }
}

/* A leaf that only samples found has no wall time, so it is placed by its CPU time. */
static uint64_t weight(const struct flat *flat, uint32_t id)
{
    bool is_leaf =
        !function_has(flat->profile, flat->metric, id) && flat->metric == flat->profile->time;

    return function_self(flat->profile, is_leaf ? METRIC_CPU : flat->metric, id);
}

static int compare_functions(const void *left, const void *right, void *data)
{
    const struct flat *flat = data;
    const struct profile *profile = flat->profile;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    if (is_waiting(flat, a) != is_waiting(flat, b))
        return COMPARE(is_waiting(flat, a), is_waiting(flat, b));
    if (weight(flat, a) != weight(flat, b))
        return COMPARE(weight(flat, b), weight(flat, a));
    uint64_t calls_a = function_self(profile, METRIC_CALLS, a);
    uint64_t calls_b = function_self(profile, METRIC_CALLS, b);
    return calls_a != calls_b ? COMPARE(calls_b, calls_a)
                              : strcmp(profile->functions[a].label, profile->functions[b].label);
}

/* A library's frame that did nothing itself is of use only when sorting by totals. */
static bool is_only_on_a_path(const struct flat *flat, uint32_t id)
{
    const struct options *options = flat->options;

    return flat->profile->functions[id].flags & FUNCTION_UNINSTRUMENTED && !weight(flat, id) &&
           !function_self(flat->profile, METRIC_ALLOC_COUNT, id) && !options->sort &&
           options->limit;
}

static void choose_functions(struct flat *flat)
{
    const struct profile *profile = flat->profile;

    flat->functions = allocate(profile->function_count, sizeof *flat->functions);
    flat->whole = flat->metric == profile->time ? profile_work_ns(profile)
                                                : profile->metrics[flat->metric].sum;
    for (uint32_t id = 0; id < profile->function_count; id++) {
        if (is_first_screen(flat) && (is_waiting(flat, id) || is_only_on_a_path(flat, id)))
            continue;
        if (!is_waiting(flat, id))
            flat->largest = greatest(flat->largest, function_self(profile, flat->metric, id));
        if (function_is_chosen(profile, flat->options, id) &&
            share_is_chosen(flat->options, weight(flat, id), flat->whole))
            flat->functions[flat->count++] = id;
    }
    qsort_r(flat->functions, flat->count, sizeof *flat->functions, compare_functions, flat);
}

static enum status print_whole(const struct flat *flat, const struct table *table, FILE *out)
{
    uint32_t count;

    if (!table_check(table, flat->options))
        return STATUS_USAGE;
    uint32_t *ids = table_rows(table, flat->options, &count);
    for (uint32_t i = 0; i < count; i++)
        ids[i] = flat->functions[ids[i]];
    whole_print(flat->profile, (struct id_list){ids, count},
                (struct id_list){NULL, flat->profile->context_count}, out);
    free(ids);
    return STATUS_DONE;
}

static bool shows_a_spread(const struct table *table, const struct options *options)
{
    for (const struct column *column = table->columns;
         column < table->columns + table->column_count; column++)
        if (column->tag >= MIN && column->tag <= SELF_MAX && column->tag != MEAN &&
            column->tag != SELF_MEAN && column_is_asked_for(table, options, column))
            return true;
    return false;
}

static bool has_untimed_calls(const struct flat *flat)
{
    for (uint32_t row = 0; row < flat->count; row++) {
        const struct function *function = &flat->profile->functions[flat->functions[row]];
        if (function->spread.measured &&
            function->timed_calls <
                function_self(flat->profile, METRIC_CALLS, flat->functions[row]))
            return true;
    }
    return false;
}

/* Where minima, maxima or percentiles cover only some calls, text also shows how many. */
static enum status print_rows(const struct flat *flat, struct table *table, FILE *out)
{
    struct options options = *flat->options;
    char *columns = NULL;

    if (options.format == FORMAT_TEXT && shows_a_spread(table, &options) &&
        has_untimed_calls(flat)) {
        table->footer = "Minima, maxima and percentiles cover only the timed calls. To time all "
                        "calls of a function, name it in KPRF_TIME.";
        if (!column_is_asked_for(table, &options, table_column(table, "timed_calls")))
            options.columns = columns = options.columns
                                            ? format_text("%s,timed_calls", options.columns)
                                            : copy_text("+timed_calls");
    }
    enum status status = table_print(table, &options, out);
    free(columns);
    return status;
}

enum status view_flat(const struct profile *profile, const struct options *options, FILE *out)
{
    struct flat flat = {.profile = profile, .options = options};
    struct columns columns = {0};

    if (!metric_find(profile, options->metric, &flat.metric))
        return STATUS_USAGE;
    choose_functions(&flat);
    columns_add(&columns, before_measures, LENGTH(before_measures));
    columns_add_measures(&columns, profile, flat.metric, MEASURE_SELF);
    columns_add(&columns, after_measures, LENGTH(after_measures));
    columns_set_time_unit(columns.items, columns.count, profile);
    struct table table = {
        .name = "functions",
        .columns = columns.items,
        .column_count = columns.count,
        .row_count = flat.count,
        .cell = flat_cell,
        .data = &flat,
        .text_limit = ROWS_ON_A_SCREEN,
        .footer = flat.count ? NULL : no_match_hint(options),
        .print_first = is_first_screen(&flat) ? commands_print : NULL,
        .print_more = is_first_screen(&flat) ? waits_print_beside_work : NULL,
        .profile = profile,
    };
    enum status status = options->format == FORMAT_JSON && !options->columns
                             ? print_whole(&flat, &table, out)
                             : print_rows(&flat, &table, out);
    columns_free(&columns);
    free(flat.functions);
    return status;
}
