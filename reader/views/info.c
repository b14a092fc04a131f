/* `info`: how the profile was recorded, as a list of facts. */
#include <stdlib.h>

#include "print/cells.h"
#include "print/left_alone.h"
#include "print/summary.h"
#include "views/slow.h"
#include "views/views.h"
#include "views/whole.h"

#define KEY_WIDTH 16

enum field { PID, KEY, VALUE };

static const struct column columns[] = {
    {"pid", "pid", COLUMN_ID, UNIT_COUNT, 0, PID},
    {"key", "key", COLUMN_TEXT, UNIT_COUNT, 0, KEY},
    {"value", "value", COLUMN_TEXT, UNIT_COUNT, 0, VALUE},
};

struct fact {
    const struct process *process; /* NULL for a fact about the whole profile */
    const char *key;
    char *value;
};

struct facts {
    struct fact *items;
    uint32_t count;
    const struct process *process; /* that new facts are about */
};

__attribute__((format(printf, 3, 4))) static void add(struct facts *facts, const char *key,
                                                      const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    APPEND(facts->items, facts->count,
           (struct fact){facts->process, key, format_list(format, arguments)});
    va_end(arguments);
}

static struct short_text number(uint64_t value)
{
    return human(value, UNIT_COUNT);
}

static struct short_text duration(uint64_t ns)
{
    return human(ns, UNIT_NANOSECONDS);
}

static void add_clock(struct facts *facts, const struct process *process)
{
    const struct kprf_hook_cost *cost = &process->hook_cost_ps;
    time_t seconds = (time_t)(process->start_unix_ns / NS_PER_SECOND);
    struct tm parts;
    char date[64];

    if (seconds && localtime_r(&seconds, &parts) && strftime(date, sizeof date, "%F %T %z", &parts))
        add(facts, "started", "%s", date);
    if (!clock_name(process->clock))
        return;
    add(facts, "elapsed", "%s", duration(process->elapsed_ns).text);
    add(facts, "clock", "%s, %.3f MHz", clock_name(process->clock),
        (double)process->ticks_per_second / 1e6);
    add(facts, "hook cost", "%.1f ns a timed call (%.1f ns of it inside), %.1f ns an untimed one",
        (double)plus(cost->inner, cost->outer) / 1000, (double)cost->inner / 1000,
        (double)cost->untimed / 1000);
}

static void add_usage(struct facts *facts, const struct kprf_usage *usage)
{
    add(facts, "CPU time", "%s user, %s system", duration(usage->user_ns).text,
        duration(usage->system_ns).text);
    if (usage->max_resident_bytes)
        add(facts, "resident memory", "%s at most",
            human(usage->max_resident_bytes, UNIT_BYTES).text);
    add(facts, "page faults", "%s minor, %s major", number(usage->minor_faults).text,
        number(usage->major_faults).text);
    add(facts, "switches", "%s voluntary, %s involuntary", number(usage->voluntary_switches).text,
        number(usage->involuntary_switches).text);
}

static void add_process(struct facts *facts, const struct process *process)
{
    facts->process = process;
    add(facts, "command", "%s", process->command);
    add(facts, "file", "%s", process->input);
    add(facts, "state", "%s%s", process_state_name(process->state),
        process->traits & PROCESS_STOPPED ? ", recording stopped" : "");
    if (process->pid)
        add(facts, "pid", "%d, %s %d", process->pid,
            process->flags & KPRF_PROCESS_FORKED ? "forked from" : "started by",
            process->parent_pid);
    if (*process->host)
        add(facts, "host", "%s", process->host);
    if (process->rank >= 0)
        add(facts, "rank", "%d", process->rank);
    add(facts, "mode", "%s%s", mode_name(process->mode),
        process->traits & PROCESS_ONLY_SAMPLED
            ? ", but sampled only: the program is not instrumented"
            : "");
    add_clock(facts, process);
    if (process->sample_period_ns)
        add(facts, "CPU samples", "one every %s: %s saved, %s unique, %s dropped, %s collisions",
            duration(process->sample_period_ns).text, number(process->samples_saved).text,
            number(process->samples_unique).text, number(process->samples_dropped).text,
            number(process->sample_collisions).text);
    if (process->flags & KPRF_PROCESS_HAS_USAGE)
        add_usage(facts, &process->usage);
}

static void add_sources(struct facts *facts, const struct profile *profile)
{
    for (uint32_t i = 0; i < profile->event_count; i++) {
        const struct event *event = &profile->events[i];
        const char *source = event_source_name(event->source);
        if (source)
            add(facts, "event", "%s: %s%s (%s)", event->name, event->scaled ? "~" : "",
                number(profile->metrics[METRIC_FIRST_EVENT + i].sum).text, source);
        else
            add(facts, "event", "%s: n/a", event->name);
    }
    for (uint32_t i = 0; i < profile->alloc_kind_count; i++) {
        const struct alloc_kind *kind = &profile->alloc_kinds[i];
        if (kind->interval > 1)
            add(facts, "allocations", "%s, sampled every %s", kind->name,
                human(kind->interval, UNIT_BYTES).text);
        else
            add(facts, "allocations", "%s, all recorded", kind->name);
    }
    for (uint32_t i = 0; i < profile->module_count; i++) {
        const struct module *module = &profile->modules[i];
        add(facts, "module", "%s, build-id %s", module->path,
            *module->build_id ? module->build_id : "none");
    }
}

static void add_count_only(struct facts *facts, const struct profile *profile)
{
    uint64_t functions = 0, timed = 0;

    for (uint32_t id = 0; id < profile->function_count; id++) {
        functions += (profile->functions[id].flags & FUNCTION_COUNTED) != 0;
        timed = plus(timed, profile->functions[id].timed_calls);
    }
    add(facts, "only counted", "%s call%s, of %s function%s",
        number(minus(profile->metrics[METRIC_CALLS].sum, timed)).text,
        plural(minus(profile->metrics[METRIC_CALLS].sum, timed)), number(functions).text,
        plural(functions));
}

static void add_left_alone(struct facts *facts, const struct profile *profile)
{
    struct left_alone *list = left_alone_list(profile);

    for (const struct left_alone *left = list; left->name; left++)
        add(facts, "left alone", "%s (%s): %s", left->name, left->module, left->reason);
    left_alone_free(list);
}

static void add_whole(struct facts *facts, const struct profile *profile)
{
    enum unit unit = metric_unit(profile, METRIC_TIME);
    const struct losses *losses = &profile->losses;

    facts->process = NULL;
    add(facts, "time basis", "%s",
        profile->time_basis == TIME_WALL &&
                count_processes_with(profile, PROCESS_ONLY_SAMPLED) == profile->process_count
            ? "cpu from samples, and wall for waits"
            : time_basis_name(profile->time_basis));
    add(facts, "profiled time", "%s net, %s overhead",
        human(profile->metrics[METRIC_TIME].sum, unit).text,
        human(summary_overhead(profile).ns, unit).text);
    add(facts, "calls", "%s", number(profile->metrics[METRIC_CALLS].sum).text);
    if (profile->waiting_ns)
        add(facts, "waiting", "%s of the profiled time, %s of it for a CPU",
            duration(profile->waiting_ns).text, duration(profile->preempted_ns).text);
    add(facts, "functions", "%s", number(profile->function_count).text);
    if (count_processes_in(profile, KPRF_MODE_LIGHT))
        add_count_only(facts, profile);
    add_left_alone(facts, profile);
    add(facts, "contexts", "%s", number(profile->context_count).text);
    add(facts, "threads", "%s", number(profile_thread_count(profile)).text);
    add(facts, "losses", "%s calls, %s contexts, %s samples, %s allocations",
        number(losses->calls).text, number(losses->contexts).text, number(losses->samples).text,
        number(losses->allocations).text);
    add_sources(facts, profile);
}

static struct cell fact_cell(const void *data, uint32_t row, const struct column *column)
{
    const struct fact *fact = &((const struct facts *)data)->items[row];

    if (column->tag == PID)
        return fact->process ? cell_number((uint32_t)fact->process->pid) : cell_unknown();
    return cell_text(column->tag == KEY ? fact->key : fact->value);
}

/* Not as a table, which would cut a long command or path. */
static void print_facts(const struct facts *facts, const struct options *options, FILE *out)
{
    for (uint32_t i = 0; i < facts->count; i++) {
        const struct fact *fact = &facts->items[i];
        fprintf(out, "%s%s%-*s%s ", i && fact->process != fact[-1].process ? "\n" : "",
                style_code(options, STYLE_BOLD), KEY_WIDTH, fact->key,
                style_code(options, STYLE_PLAIN));
        text_print(out, fact->value);
        fputc('\n', out);
    }
}

enum status view_info(const struct profile *profile, const struct options *options, FILE *out)
{
    struct facts facts = {0};
    struct table table = {.name = "facts",
                          .columns = columns,
                          .column_count = LENGTH(columns),
                          .cell = fact_cell,
                          .data = &facts,
                          .profile = profile};

    if (!table_check(&table, options))
        return STATUS_USAGE;
    if (options->format == FORMAT_JSON) {
        struct json *json = json_begin(out);
        whole_write_surroundings(profile, json);
        json_end(json);
        return STATUS_DONE;
    }
    for (uint32_t i = 0; i < profile->process_count; i++)
        add_process(&facts, &profile->processes[i]);
    add_whole(&facts, profile);
    table.row_count = facts.count;
    if (options->format == FORMAT_CSV) {
        table_print(&table, options, out);
    } else {
        print_facts(&facts, options, out);
        slow_print_reach(profile, options, out);
        summary_notes(profile, options, out);
    }
    for (uint32_t i = 0; i < facts.count; i++)
        free(facts.items[i].value);
    free(facts.items);
    return STATUS_DONE;
}
