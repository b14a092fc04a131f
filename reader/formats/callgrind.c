/* The callgrind format, for KCachegrind and callgrind_annotate. Both take a called function's
 * inclusive cost to be the sum of the calls to it. So a call to a function that is already open
 * is counted but costs nothing, and what the tree does not explain comes from a made-up caller. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "formats/callgrind_names.h"
#include "formats/export.h"
#include "formats/formats.h"
#include "model/edges.h"
#include "model/line_figures.h"
#include "print/text.h"

struct writer {
    const struct profile *profile;
    struct metric_list metrics; /* the chosen one first, as consumers sort by that */
    uint32_t calls_index;
    FILE *out;
    struct callgrind_names *names;
    struct function_lines *lines;
    struct edges edges;
};

static void order_metrics(struct writer *writer)
{
    struct metric_list *metrics = &writer->metrics;
    enum metric chosen = metrics->items[metrics->chosen];

    for (; metrics->chosen > 0; metrics->chosen--)
        metrics->items[metrics->chosen] = metrics->items[metrics->chosen - 1];
    metrics->items[0] = chosen;
    writer->calls_index = NO_ID;
    for (uint32_t i = 0; i < metrics->count; i++)
        if (metrics->items[i] == METRIC_CALLS)
            writer->calls_index = i;
}

static void write_values(const struct writer *writer, const uint64_t *values)
{
    for (uint32_t i = 0; i < writer->metrics.count; i++)
        fprintf(writer->out, " %" PRIu64, values[i]);
    fputc('\n', writer->out);
}

static void write_event_name(const struct writer *writer, enum metric metric)
{
    const char *name = metric_name(writer->profile, metric);

    fputs(*name ? " " : " _", writer->out);
    for (; *name; name++)
        fputc(isascii(*name) && isalnum(*name) ? *name : '_', writer->out);
}

static void write_header_line(const struct writer *writer, const char *key, const char *text)
{
    fputs(key, writer->out);
    text_print(writer->out, text);
    fputc('\n', writer->out);
}

static void write_header(const struct writer *writer, const struct notes *notes)
{
    static const char *const units[] = {[UNIT_COUNT] = "",
                                        [UNIT_NANOSECONDS] = " (ns)",
                                        [UNIT_TICKS] = " (ticks)",
                                        [UNIT_BYTES] = " (bytes)"};
    const struct profile *profile = writer->profile;
    const struct metric_list *metrics = &writer->metrics;
    uint64_t sums[METRIC_COUNT] = {0};

    fputs("# callgrind format\nversion: 1\ncreator: kprf " KPRF_VERSION "\n", writer->out);
    if (profile->process_count == 1)
        fprintf(writer->out, "pid: %" PRId32 "\n", profile->processes[0].pid);
    if (profile->process_count && *profile->processes[0].command)
        write_header_line(writer, "cmd: ", profile->processes[0].command);
    for (uint32_t i = 0; i < notes->count; i++)
        write_header_line(writer, "desc: Note: ", notes->items[i]);
    fputs("positions: line\n", writer->out);
    for (uint32_t i = 0; i < metrics->count; i++) {
        fputs("event:", writer->out);
        write_event_name(writer, metrics->items[i]);
        fputs(" : ", writer->out);
        text_print(writer->out, metric_name(profile, metrics->items[i]));
        fprintf(writer->out, "%s\n", units[metric_unit(profile, metrics->items[i])]);
        sums[i] = profile->metrics[metrics->items[i]].sum;
    }
    fputs("events:", writer->out);
    for (uint32_t i = 0; i < metrics->count; i++)
        write_event_name(writer, metrics->items[i]);
    fputs("\nsummary:", writer->out);
    write_values(writer, sums);
}

static uint32_t line_of(const struct writer *writer, uint32_t id)
{
    return id < writer->profile->function_count ? writer->profile->functions[id].line : 0;
}

/* callgrind_annotate would list a line of another file as a function of its own. */
static uint32_t line_within(const struct writer *writer, uint32_t id, const char *file,
                            uint32_t line)
{
    return line && file == writer->profile->functions[id].file ? line : line_of(writer, id);
}

/* Time lies at its own lines, and all else at the function's first. */
static void write_self(const struct writer *writer, uint32_t id)
{
    const struct profile *profile = writer->profile;
    const struct metric_list *metrics = &writer->metrics;
    const struct function_lines *own = &writer->lines[id];
    uint64_t rest[METRIC_COUNT] = {0}, here[METRIC_COUNT] = {0};

    for (uint32_t i = 0; i < metrics->count; i++)
        rest[i] = function_self(profile, metrics->items[i], id);
    for (const struct line_figure *line = own->lines; line < own->lines + own->line_count; line++) {
        if (!line->cpu_ns)
            continue;
        for (uint32_t i = 0; i < metrics->count; i++) {
            enum metric metric = metrics->items[i];
            here[i] = least(rest[i], metric == METRIC_CPU      ? line->cpu_ns
                                     : metric == profile->time ? line->self_ns
                                                               : 0);
            rest[i] -= here[i];
        }
        fprintf(writer->out, "%" PRIu32, line_within(writer, id, line->file, line->line));
        write_values(writer, here);
    }
    fprintf(writer->out, "%" PRIu32, line_of(writer, id));
    write_values(writer, rest);
}

/* After "calls=0" consumers would take the cost for the caller's own, so a callee whose calls
 * were not counted shows one. */
static void write_call_at(const struct writer *writer, uint32_t callee, uint32_t line,
                          uint64_t calls, const uint64_t *values)
{
    callgrind_name_callee(writer->names, callee);
    fprintf(writer->out, "calls=%" PRIu64 " %" PRIu32 "\n%" PRIu32, greatest(calls, 1),
            line_of(writer, callee), line);
    write_values(writer, values);
}

static void write_call(const struct writer *writer, const struct edge *edge)
{
    write_call_at(writer, edge->callee, line_of(writer, edge->caller),
                  writer->calls_index == NO_ID ? 0 : edge->self[writer->calls_index], edge->total);
}

static uint64_t counted(const struct line_call *site)
{
    return site->calls == NOT_MEASURED ? 0 : site->calls;
}

/* Divides an edge among the lines that make its calls: time as theirs, and all else by calls. */
static void write_sites(const struct writer *writer, const struct edge *edge,
                        const struct line_call *sites, uint32_t count)
{
    uint64_t calls = 0, ns = 0, rest[METRIC_COUNT], here[METRIC_COUNT];

    for (uint32_t i = 0; i < count; i++) {
        calls = plus(calls, counted(&sites[i]));
        ns = plus(ns, sites[i].ns);
    }
    if ((!calls && !ns) ||
        calls != (writer->calls_index == NO_ID ? 0 : edge->self[writer->calls_index])) {
        write_call(writer, edge);
        return;
    }
    memcpy(rest, edge->total, writer->metrics.count * sizeof *rest);
    for (const struct line_call *site = sites; site < sites + count; site++) {
        if (calls ? !counted(site) && !site->ns : !site->ns)
            continue;
        for (uint32_t i = 0; i < writer->metrics.count; i++) {
            bool is_time =
                metric_unit(writer->profile, writer->metrics.items[i]) == UNIT_NANOSECONDS;
            here[i] = (is_time && ns) || !calls ? scale(rest[i], site->ns, ns)
                                                : scale(rest[i], counted(site), calls);
            rest[i] -= here[i];
        }
        calls = minus(calls, counted(site));
        ns = minus(ns, site->ns);
        write_call_at(writer, edge->callee,
                      line_within(writer, edge->caller, site->file, site->line), counted(site),
                      here);
    }
}

/* Both the edges and a function's sites are in the order of the callees. */
static void write_functions(const struct writer *writer)
{
    const struct edge *edge = writer->edges.items, *end = edge + writer->edges.count;

    for (uint32_t id = 0; id < writer->profile->function_count; id++) {
        const struct function_lines *own = &writer->lines[id];
        callgrind_name_function(writer->names, id);
        write_self(writer, id);
        for (uint32_t first = 0, past = 0; edge < end && edge->caller == id; edge++) {
            for (; past < own->call_count && own->calls[past].callee <= edge->callee; past++)
                first = own->calls[past].callee < edge->callee ? past + 1 : first;
            write_sites(writer, edge, own->calls + first, past - first);
            first = past;
        }
    }
}

/* What no edge accounts for. */
struct remainder {
    uint64_t self[METRIC_COUNT], total[METRIC_COUNT];
    bool any;
    bool called; /* by another function, or by a made-up one */
};

static struct remainder *find_remainders(const struct writer *writer)
{
    const struct profile *profile = writer->profile;
    struct remainder *remainders = allocate(profile->function_count, sizeof *remainders);

    for (uint32_t at = 0; at < writer->edges.count; at++) {
        const struct edge *edge = &writer->edges.items[at];
        struct remainder *explained = &remainders[edge->callee];
        explained->called |= edge->caller != NO_ID;
        for (uint32_t i = 0; i < writer->metrics.count; i++) {
            explained->self[i] = plus(explained->self[i], edge->self[i]);
            explained->total[i] = plus(explained->total[i], edge->total[i]);
        }
    }
    for (uint32_t id = 0; id < profile->function_count; id++) {
        struct remainder *rest = &remainders[id];
        for (uint32_t i = 0; i < writer->metrics.count; i++) {
            enum metric metric = writer->metrics.items[i];
            rest->self[i] = minus(function_self(profile, metric, id), rest->self[i]);
            rest->total[i] = minus(function_total(profile, metric, id), rest->total[i]);
            rest->any |= rest->self[i] || rest->total[i];
        }
        rest->called |= rest->any;
    }
    return remainders;
}

/* Only for functions that are also called: the others need no caller to have the right total. */
static void write_calls_at_top(const struct writer *writer, const struct remainder *remainders)
{
    bool named = false;

    for (uint32_t at = 0; at < writer->edges.count; at++) {
        const struct edge *edge = &writer->edges.items[at];
        if (edge->caller != NO_ID || !remainders[edge->callee].called)
            continue;
        if (!named)
            callgrind_name_function(writer->names, writer->profile->function_count + MADE_UP_TOP);
        named = true;
        write_call(writer, edge);
    }
}

/* These calls overlap, so their caller gets a caller of its own, to stay within 100%. */
static void write_unexplained_calls(const struct writer *writer, struct remainder *remainders)
{
    uint32_t count = writer->profile->function_count, caller = count + MADE_UP_UNKNOWN_CALLERS;
    struct remainder all = {0};

    for (uint32_t id = 0; id < count; id++) {
        struct remainder *rest = &remainders[id];
        if (!rest->any)
            continue;
        if (!all.any)
            callgrind_name_function(writer->names, caller);
        all.any = true;
        write_call(writer, &(struct edge){caller, id, .self = rest->self, .total = rest->total});
        for (uint32_t i = 0; i < writer->metrics.count; i++)
            all.total[i] = plus(all.total[i], rest->self[i]);
    }
    if (all.any) {
        callgrind_name_function(writer->names, count + MADE_UP_OUTSIDE);
        write_call(writer, &(struct edge){NO_ID, caller, .self = all.self, .total = all.total});
    }
}

enum status format_callgrind(const struct profile *profile, const struct options *options,
                             FILE *out)
{
    struct writer writer = {.profile = profile, .out = out};
    struct notes notes = {0};

    if (!export_metrics(profile, options, &writer.metrics))
        return STATUS_USAGE;
    order_metrics(&writer);
    writer.names = callgrind_names_new(profile, out);
    writer.lines = line_figures_of_frames(profile);
    writer.edges =
        edges_collect(profile, writer.metrics.items, writer.metrics.count, EDGE_OUTERMOST_CALLEE);
    struct remainder *remainders = find_remainders(&writer);

    notes_describe(&notes, profile, &writer.metrics);
    write_header(&writer, &notes);
    write_functions(&writer);
    write_calls_at_top(&writer, remainders);
    write_unexplained_calls(&writer, remainders);
    notes_print(&notes);

    notes_free(&notes);
    free(remainders);
    edges_free(&writer.edges);
    line_figures_free(profile, writer.lines);
    callgrind_names_free(writer.names);
    return STATUS_DONE;
}
