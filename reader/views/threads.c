/* `threads`: one row for each thread. */
#include <stdlib.h>

#include "print/cells.h"
#include "print/stack.h"
#include "print/summary.h"
#include "views/latencies.h"
#include "views/slow.h"
#include "views/views.h"
#include "views/whole.h"

enum field {
    PID,
    TID,
    SHARE,
    TOTAL,
    CPU,
    RUNNING,
    BLOCKED,
    PREEMPTED,
    CALLS,
    OVERHEAD,
    SLEEP,
    MAX_DEPTH,
    MAX_STACK,
    UNWINDS,
    OVERFLOWS,
    SWITCHES,
    STATE,
    COUNT,
    NAME,
    STACK
};

static const struct column columns[] = {
    {"pid", "pid", COLUMN_ID, UNIT_COUNT, COLUMN_EXTRA, PID},
    {"tid", "tid", COLUMN_ID, UNIT_COUNT, 0, TID},
    {"share", "total%", COLUMN_SHARE, UNIT_COUNT, COLUMN_TEXT_ONLY, SHARE},
    {"total_ns", "total", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, TOTAL},
    {"cpu_ns", "cpu", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_OPTIONAL, CPU},
    {"running_ns", "running", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_SECONDARY, RUNNING},
    {"blocked_ns", "blocked", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_SECONDARY, BLOCKED},
    {"preempted_ns", "pre-empted", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_SECONDARY, PREEMPTED},
    {"calls", "calls", COLUMN_NUMBER, UNIT_COUNT, 0, CALLS},
    {"overhead_ns", "overhead", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_OPTIONAL, OVERHEAD},
    {"sleep_ns", "sleep", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_OPTIONAL, SLEEP},
    {"max_depth", "depth", COLUMN_NUMBER, UNIT_COUNT, COLUMN_OPTIONAL, MAX_DEPTH},
    {"max_stack_bytes", "stack-size", COLUMN_NUMBER, UNIT_BYTES, COLUMN_OPTIONAL, MAX_STACK},
    {"unwinds", "unwinds", COLUMN_NUMBER, UNIT_COUNT, COLUMN_OPTIONAL, UNWINDS},
    {"overflows", "overflows", COLUMN_NUMBER, UNIT_COUNT, COLUMN_OPTIONAL, OVERFLOWS},
    {"stack_switches", "switches", COLUMN_NUMBER, UNIT_COUNT, COLUMN_OPTIONAL, SWITCHES},
    {"state", "state", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA, STATE},
    {"thread_count", "threads", COLUMN_NUMBER, UNIT_COUNT, COLUMN_EXTRA, COUNT},
    {"name", "name", COLUMN_TEXT, UNIT_COUNT, 0, NAME},
    {"open_stack", "open-stack", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA, STACK},
};

struct threads {
    const struct profile *profile;
    const struct options *options;
    uint32_t *ids; /* by row */
};

static uint64_t total_of(const struct profile *profile, const struct thread *thread)
{
    return profile->time == METRIC_RAW_TIME ? thread->raw_total_ns : thread->total_ns;
}

static struct cell thread_cell(const void *data, uint32_t row, const struct column *column)
{
    const struct threads *threads = data;
    const struct profile *profile = threads->profile;
    const struct thread *thread = &profile->threads[threads->ids[row]];
    const uint64_t numbers[] = {
        [PID] = (uint32_t)profile->processes[thread->process].pid,
        [TID] = (uint32_t)thread->tid,
        [TOTAL] = total_of(profile, thread),
        [CPU] = profile->metrics[METRIC_CPU].recorded ? thread->cpu_ns : NOT_MEASURED,
        [RUNNING] = thread->running_ns,
        [BLOCKED] = thread->blocked_ns,
        [PREEMPTED] = thread->preempted_ns,
        [CALLS] = thread->calls,
        [OVERHEAD] = thread->overhead_ns,
        [SLEEP] = thread->sleep_ns,
        [MAX_DEPTH] = thread->max_depth,
        [MAX_STACK] = thread->max_stack_bytes,
        [UNWINDS] = thread->unwinds,
        [OVERFLOWS] = thread->overflows,
        [SWITCHES] = thread->stack_switches,
        [COUNT] = thread->thread_count,
    };

    switch (column->tag) {
    case SHARE:
        return cell_share(numbers[TOTAL], profile->metrics[profile->time].sum);
    case STATE:
        return cell_text(thread_state_name(thread->state));
    case NAME:
        if (thread->thread_count > 1 && threads->options->format == FORMAT_TEXT)
            return cell_owning(format_text("%s x%u", thread->name, thread->thread_count));
        return cell_text(thread->name);
    case STACK:
        return cell_owning(thread->stack_depth ? stack_text(profile, threads->options,
                                                            thread->stack, thread->stack_depth)
                                               : NULL);
    default:
        return cell_number(numbers[column->tag]);
    }
}

static struct table thread_table(struct threads *threads, const struct column *own_columns)
{
    const struct profile *profile = threads->profile;
    struct table table = {.name = "threads",
                          .columns = own_columns,
                          .column_count = LENGTH(columns),
                          .cell = thread_cell,
                          .data = threads,
                          .profile = profile};

    threads->ids = allocate(profile->thread_count, sizeof *threads->ids);
    for (uint32_t id = 0; id < profile->thread_count; id++)
        if (share_is_chosen(threads->options, total_of(profile, &profile->threads[id]),
                            profile->metrics[profile->time].sum))
            threads->ids[table.row_count++] = id;
    return table;
}

void threads_write_json(const struct profile *profile, struct json *json)
{
    struct options options = options_default();
    struct threads threads = {.profile = profile, .options = &options};
    struct table table = thread_table(&threads, columns);

    options.format = FORMAT_JSON;
    table_write_json(&table, &options, json);
    free(threads.ids);
}

enum status view_threads(const struct profile *profile, const struct options *options, FILE *out)
{
    if (options->name)
        return view_latencies(profile, options, out);
    struct threads threads = {.profile = profile, .options = options};
    struct column *own_columns = columns_copy(columns, LENGTH(columns), profile);
    struct table table = thread_table(&threads, own_columns);

    if (profile->process_count > 1)
        own_columns[PID].flags = 0;
    table.sort = "total_ns";
    table.print_more = slow_print_reach;
    enum status status = table_print(&table, options, out);
    free(own_columns);
    free(threads.ids);
    return status;
}
