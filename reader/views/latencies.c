#include "views/latencies.h"

#include <stdlib.h>

#include "print/cells.h"

enum field { PID, TID, TIMED_CALLS, MIN, P50, P90, P99, P999, MAX, THREAD, NAME };

static const struct column columns[] = {
    {"pid", "pid", COLUMN_ID, UNIT_COUNT, COLUMN_EXTRA, PID},
    {"tid", "tid", COLUMN_ID, UNIT_COUNT, 0, TID},
    {"timed_calls", "timed", COLUMN_NUMBER, UNIT_COUNT, 0, TIMED_CALLS},
    {"min_ns", "raw-min", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_OPTIONAL, MIN},
    {"p50_ns", "raw-p50", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, P50},
    {"p90_ns", "raw-p90", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_OPTIONAL, P90},
    {"p99_ns", "raw-p99", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, P99},
    {"p999_ns", "raw-p99.9", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, P999},
    {"max_ns", "raw-max", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, MAX},
    {"thread", "thread", COLUMN_TEXT, UNIT_COUNT, 0, THREAD},
    {"name", "function", COLUMN_TEXT, UNIT_COUNT, 0, NAME},
};

/* The threads that share a tree, which all have one name. */
struct owners {
    const struct thread *first;
    uint32_t count;
};

struct latencies {
    const struct profile *profile;
    const struct options *options;
    struct owners *owners; /* by tree */
    struct timing *rows;
    uint32_t count;
};

static struct cell latency_cell(const void *data, uint32_t row, const struct column *column)
{
    static const double percents[] = {[P50] = 50, [P90] = 90, [P99] = 99, [P999] = 99.9};
    const struct latencies *latencies = data;
    const struct timing *timing = &latencies->rows[row];
    const struct owners *owners = &latencies->owners[timing->tree];
    const struct spread *spread = &timing->spread;

    switch (column->tag) {
    case PID:
        return owners->count == 1
                   ? cell_number(
                         (uint32_t)latencies->profile->processes[owners->first->process].pid)
                   : cell_unknown();
    case TID:
        return owners->count == 1 ? cell_number((uint32_t)owners->first->tid) : cell_unknown();
    case TIMED_CALLS:
        return cell_number(timing->calls);
    case MIN:
    case MAX:
        return spread->measured ? cell_number(column->tag == MIN ? spread->min : spread->max)
                                : cell_unknown();
    case THREAD:
        return cell_text(owners->first->name);
    case NAME:
        return cell_function(latencies->profile, latencies->options, timing->function);
    default:
        return cell_number(spread_percentile(spread, percents[column->tag]));
    }
}

/* Returns false if some of the durations belong to no known thread. */
static bool choose_rows(struct latencies *latencies)
{
    const struct profile *profile = latencies->profile;
    bool all_known = true;

    for (const struct timing *timing = profile->timings;
         timing < profile->timings + profile->timing_count; timing++) {
        if (!function_is_chosen(profile, latencies->options, timing->function))
            continue;
        all_known &= timing->tree != NO_ID;
        if (timing->tree != NO_ID)
            APPEND(latencies->rows, latencies->count, *timing);
    }
    return all_known;
}

enum status view_latencies(const struct profile *profile, const struct options *options, FILE *out)
{
    struct latencies latencies = {profile, options,
                                  .owners = allocate(profile->tree_count, sizeof(struct owners))};
    struct column *own = columns_copy(columns, LENGTH(columns), profile);

    for (uint32_t i = profile->thread_count; i--;) {
        latencies.owners[profile->threads[i].tree].first = &profile->threads[i];
        latencies.owners[profile->threads[i].tree].count++;
    }
    bool all_known = choose_rows(&latencies);
    struct table table = {.name = "latencies",
                          .columns = own,
                          .column_count = LENGTH(columns),
                          .row_count = latencies.count,
                          .cell = latency_cell,
                          .data = &latencies,
                          .sort = "max_ns",
                          .profile = profile};
    if (!all_known)
        table.footer =
            "The profile keeps the durations of some threads only as a sum, which `flat` shows.";
    else if (!latencies.count)
        table.footer =
            "No timed call matches. A glob must match a whole name: for a part, write '*part*'.";
    if (profile->process_count > 1)
        own[PID].flags = 0;
    enum status status = table_print(&table, options, out);
    free(own);
    free(latencies.rows);
    free(latencies.owners);
    return status;
}
