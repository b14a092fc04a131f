/* `processes`: who ran, and how evenly each function's work was spread over them. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "print/cells.h"
#include "print/commands.h"
#include "print/summary.h"
#include "views/views.h"

#define PROCESSES_SHOWN 16
#define FUNCTIONS_SHOWN 20

struct process_totals {
    uint64_t time, calls, threads;
};

struct balance {
    const struct profile *profile;
    const struct options *options;
    enum metric metric;
    struct process_totals *totals;
    struct commands commands;
    uint32_t *processes; /* by rank, and then by falling CPU time */
    uint32_t *functions; /* those chosen */
    uint32_t function_count;
    struct table table; /* of the processes */
    const char *process_sort;
    bool reverses_processes;
};

enum process_field {
    RANK,
    PID,
    TIME,
    CALLS,
    THREADS,
    CPU,
    MEMORY,
    STATE,
    HOST,
    COMMAND,
    PROCESS_COLUMNS
};

static struct cell rank_cell(const struct process *process)
{
    return cell_number(process->rank < 0 ? NOT_MEASURED : (uint64_t)process->rank);
}

static struct cell pid_cell(const struct process *process)
{
    return cell_number(process->pid <= 0 ? NOT_MEASURED : (uint64_t)process->pid);
}

static struct cell process_cell(const void *data, uint32_t row, const struct column *column)
{
    const struct balance *balance = data;
    const struct process *process = &balance->profile->processes[balance->processes[row]];
    const struct process_totals *totals = &balance->totals[balance->processes[row]];
    const struct kprf_usage *usage = &process->usage;
    bool has_usage = process->flags & KPRF_PROCESS_HAS_USAGE;

    switch ((enum process_field)column->tag) {
    case RANK:
        return rank_cell(process);
    case PID:
        return pid_cell(process);
    case TIME:
        return cell_number(totals->time);
    case CALLS:
        return cell_number(totals->calls);
    case THREADS:
        return cell_number(totals->threads);
    case CPU:
        return cell_number(has_usage ? balance->commands.images[balance->processes[row]].cpu_ns
                                     : NOT_MEASURED);
    case MEMORY:
        return cell_number(has_usage && usage->max_resident_bytes ? usage->max_resident_bytes
                                                                  : NOT_MEASURED);
    case STATE:
        return cell_text(process_state_name(process->state));
    case HOST:
        return cell_text(process->host);
    default:
        return cell_text(process->command);
    }
}

/* A function column's tag is an aspect plus a figure. */
enum aspect { OF_SELF = 0, OF_TOTAL = 16, OF_CALLS = 32, ASPECT_MASK = 48 };
enum figure {
    MIN,
    MEAN,
    MAX,
    IMBALANCE,
    MIN_RANK,
    MAX_RANK,
    MIN_PID,
    MAX_PID,
    PRESENT,
    NAME,
    MODULE
};

static const struct range *range_of(const struct profile *profile, uint32_t id, unsigned aspect)
{
    bool raw = profile->time == METRIC_RAW_TIME;
    enum range_kind kind = aspect == OF_CALLS  ? RANGE_CALLS
                           : aspect == OF_SELF ? (raw ? RANGE_RAW_SELF : RANGE_SELF)
                                               : (raw ? RANGE_RAW_TOTAL : RANGE_TOTAL);

    return &profile->functions[id].ranges[kind];
}

/* A process that never called the function counts as 0: that is imbalance too. */
static struct cell range_cell(const struct profile *profile, uint32_t id, unsigned tag)
{
    unsigned aspect = tag & ASPECT_MASK, figure = tag - aspect;
    enum metric metric = aspect == OF_CALLS ? METRIC_CALLS : profile->time;
    uint64_t sum = (aspect == OF_TOTAL ? function_total : function_self)(profile, metric, id);
    const struct range *range = range_of(profile, id, aspect);
    bool in_all = profile->functions[id].process_count == profile->process_count;
    uint32_t count = profile->process_count;

    if (!function_has(profile, metric, id) || (figure != MEAN && !profile->has_ranges))
        return cell_unknown();
    switch (figure) {
    case MIN:
        return cell_number(in_all ? range->min : 0);
    case MEAN:
        return cell_number(plus(sum, count / 2) / count);
    case MAX:
        return cell_number(range->max);
    case IMBALANCE:
        return sum ? cell_real(share_of(range->max, sum) * count) : cell_unknown();
    case MIN_RANK:
        return in_all ? rank_cell(&profile->processes[range->min_process]) : cell_unknown();
    case MAX_RANK:
        return rank_cell(&profile->processes[range->max_process]);
    case MIN_PID:
        return in_all ? pid_cell(&profile->processes[range->min_process]) : cell_unknown();
    case MAX_PID:
        return pid_cell(&profile->processes[range->max_process]);
    default:
        return cell_number(profile->functions[id].process_count);
    }
}

static struct cell function_cell(const void *data, uint32_t row, const struct column *column)
{
    const struct balance *balance = data;
    const struct profile *profile = balance->profile;
    uint32_t id = balance->functions[row];
    const struct function *function = &profile->functions[id];

    if (column->tag == NAME)
        return cell_function(profile, balance->options, id);
    if (column->tag == MODULE)
        return cell_text(module_name(profile, function->module));
    return cell_estimated(range_cell(profile, id, column->tag),
                          column->unit != UNIT_COUNT && function->flags & FUNCTION_ESTIMATED);
}

static int compare_processes(const void *left, const void *right, void *data)
{
    const struct balance *balance = data;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = COMPARE(balance->profile->processes[a].rank, balance->profile->processes[b].rank);

    order = order ? order
                  : COMPARE(balance->commands.images[b].cpu_ns, balance->commands.images[a].cpu_ns);
    return order ? order : COMPARE(a, b);
}

static void gather(struct balance *balance)
{
    const struct profile *profile = balance->profile;
    enum metric metric = balance->metric;

    balance->commands = commands_of(profile);
    balance->totals = allocate(profile->process_count, sizeof *balance->totals);
    for (uint32_t i = 0; i < profile->thread_count; i++) {
        const struct thread *thread = &profile->threads[i];
        struct process_totals *totals = &balance->totals[thread->process];
        totals->time = plus(totals->time, profile->time == METRIC_RAW_TIME ? thread->raw_total_ns
                                                                           : thread->total_ns);
        totals->calls = plus(totals->calls, thread->calls);
        totals->threads += thread->thread_count;
    }
    balance->processes = allocate(profile->process_count, sizeof *balance->processes);
    for (uint32_t i = 0; i < profile->process_count; i++)
        balance->processes[i] = i;
    qsort_r(balance->processes, profile->process_count, sizeof *balance->processes,
            compare_processes, balance);
    for (uint32_t id = 0; id < profile->function_count; id++)
        if (function_is_chosen(profile, balance->options, id) &&
            share_is_chosen(balance->options, function_self(profile, metric, id),
                            profile->metrics[metric].sum))
            APPEND(balance->functions, balance->function_count, id);
}

static bool has_ranks(const struct profile *profile)
{
    for (uint32_t i = 0; i < profile->process_count; i++)
        if (profile->processes[i].rank >= 0)
            return true;
    return false;
}

static struct table table_of_processes(const struct balance *balance,
                                       struct column columns[static PROCESS_COLUMNS])
{
    const struct profile *profile = balance->profile;
    enum unit time = metric_unit(profile, profile->time);
    const struct column all[PROCESS_COLUMNS] = {
        {"rank", "rank", COLUMN_ID, UNIT_COUNT, has_ranks(profile) ? 0 : COLUMN_EXTRA, RANK},
        {"pid", "pid", COLUMN_ID, UNIT_COUNT, 0, PID},
        {"total_ns", "total", COLUMN_NUMBER, time, 0, TIME},
        {"calls", "calls", COLUMN_NUMBER, UNIT_COUNT, 0, CALLS},
        {"state", "state", COLUMN_TEXT, UNIT_COUNT, 0, STATE},
        {"host", "host", COLUMN_TEXT, UNIT_COUNT, COLUMN_OPTIONAL, HOST},
        {"cpu_ns", "cpu", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, CPU},
        {"peak_resident_bytes", "memory", COLUMN_NUMBER, UNIT_BYTES, COLUMN_OPTIONAL, MEMORY},
        {"threads", "threads", COLUMN_NUMBER, UNIT_COUNT, COLUMN_OPTIONAL, THREADS},
        {"command", "command", COLUMN_TEXT, UNIT_COUNT, 0, COMMAND},
    };

    memcpy(columns, all, sizeof all);
    return (struct table){.name = "processes",
                          .columns = columns,
                          .column_count = PROCESS_COLUMNS,
                          .row_count = profile->process_count,
                          .cell = process_cell,
                          .data = balance,
                          .ids = balance->processes,
                          .text_limit = PROCESSES_SHOWN};
}

/* The options that shape a table are meant for the functions, apart from `--limit 0`, and from a
 * `--sort` by a column that only the processes have. */
static void print_processes(const struct balance *balance, FILE *out, struct json *json)
{
    struct options plain = *balance->options;

    plain.sort = balance->process_sort;
    plain.columns = NULL;
    plain.reverse = balance->reverses_processes;
    plain.limit = plain.limit ? OPTION_UNSET : 0;
    if (json)
        table_write_json(&balance->table, &plain, json);
    else
        table_print(&balance->table, &plain, out);
}

static void print_report(const struct balance *balance, const struct table *functions, FILE *out)
{
    const struct profile *profile = balance->profile;
    const struct options *options = balance->options;

    if (options->format == FORMAT_JSON) {
        struct json *json = json_begin(out);
        summary_json(profile, json);
        commands_write_json(profile, json);
        print_processes(balance, out, json);
        table_write_json(functions, options, json);
        json_end(json);
        return;
    }
    if (options->format == FORMAT_TEXT) {
        summary_heading(profile, options, out);
        commands_print(profile, options, out);
        print_processes(balance, out, NULL);
        fputc('\n', out);
    }
    table_print(functions, options, out);
    summary_notes(profile, options, out);
}

static enum status print_balance(const struct balance *balance, FILE *out)
{
    const struct profile *profile = balance->profile;
    enum unit time = metric_unit(profile, profile->time);
    bool by_calls = balance->metric == METRIC_CALLS, ranks = has_ranks(profile);
    unsigned chosen = by_calls ? OF_CALLS : OF_SELF, extra = COLUMN_EXTRA;
    unsigned self = by_calls ? extra : 0, calls = by_calls ? 0 : extra;
    unsigned rank = ranks ? COLUMN_OPTIONAL : extra, pid = ranks ? extra : COLUMN_OPTIONAL;
    const struct column columns[] = {
        {"min_self_ns", "min-self", COLUMN_NUMBER, time, self, OF_SELF | MIN},
        {"mean_self_ns", "mean-self", COLUMN_NUMBER, time, self, OF_SELF | MEAN},
        {"max_self_ns", "max-self", COLUMN_NUMBER, time, self, OF_SELF | MAX},
        {"min_total_ns", "min-total", COLUMN_NUMBER, time, extra, OF_TOTAL | MIN},
        {"mean_total_ns", "mean-total", COLUMN_NUMBER, time, extra, OF_TOTAL | MEAN},
        {"max_total_ns", "max-total", COLUMN_NUMBER, time, extra, OF_TOTAL | MAX},
        {"min_calls", "min-calls", COLUMN_NUMBER, UNIT_COUNT, calls, OF_CALLS | MIN},
        {"mean_calls", "mean-calls", COLUMN_NUMBER, UNIT_COUNT, calls, OF_CALLS | MEAN},
        {"max_calls", "max-calls", COLUMN_NUMBER, UNIT_COUNT, calls, OF_CALLS | MAX},
        {"imbalance", "max/mean", COLUMN_RATIO, UNIT_COUNT, 0, chosen | IMBALANCE},
        {"min_rank", "min-rank", COLUMN_ID, UNIT_COUNT, rank, chosen | MIN_RANK},
        {"max_rank", "max-rank", COLUMN_ID, UNIT_COUNT, rank, chosen | MAX_RANK},
        {"min_pid", "min-pid", COLUMN_ID, UNIT_COUNT, pid, chosen | MIN_PID},
        {"max_pid", "max-pid", COLUMN_ID, UNIT_COUNT, pid, chosen | MAX_PID},
        {"processes", "processes", COLUMN_NUMBER, UNIT_COUNT, extra, chosen | PRESENT},
        {"name", "function", COLUMN_TEXT, UNIT_COUNT, 0, NAME},
        {"module", "module", COLUMN_TEXT, UNIT_COUNT, extra, MODULE},
    };
    const char *by_max = by_calls ? "max_calls" : "max_self_ns";
    const char *by_mean = by_calls ? "mean_calls" : "mean_self_ns";
    const struct table table = {.name = "functions",
                                .columns = columns,
                                .column_count = LENGTH(columns),
                                .row_count = balance->function_count,
                                .cell = function_cell,
                                .data = balance,
                                .sort = profile->has_ranges ? by_max : by_mean,
                                .text_limit = FUNCTIONS_SHOWN};

    if (!table_check(&table, balance->options))
        return STATUS_USAGE;
    if (!profile->has_ranges && !balance->options->take_table)
        complain("a merged file has minima and maxima only over all its threads");
    print_report(balance, &table, out);
    return STATUS_DONE;
}

enum status view_processes(const struct profile *profile, const struct options *options, FILE *out)
{
    struct balance balance = {.profile = profile, .options = options};

    if (!metric_find(profile, options->metric, &balance.metric))
        return STATUS_USAGE;
    if (balance.metric != profile->time && balance.metric != METRIC_CALLS) {
        complain("`processes` compares time or calls, not %s", options->metric);
        return STATUS_USAGE;
    }
    struct column columns[PROCESS_COLUMNS];
    struct options rest = *options;
    gather(&balance);
    balance.table = table_of_processes(&balance, columns);
    if (options->sort && table_column(&balance.table, options->sort)) {
        balance.process_sort = options->sort;
        balance.reverses_processes = options->reverse;
        rest.sort = NULL;
        rest.reverse = false;
        balance.options = &rest;
    }
    enum status status = print_balance(&balance, out);
    commands_free(&balance.commands);
    free(balance.totals);
    free(balance.processes);
    free(balance.functions);
    return status;
}
