/* The callgrind format, for KCachegrind and callgrind_annotate. Both take a called function's
 * inclusive cost to be the sum of the calls to it. So a call to a function that is already open
 * is counted but costs nothing, and what the tree does not explain comes from a made-up caller. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "formats/callgrind_names.h"
#include "formats/export.h"
#include "formats/formats.h"
#include "formats/hot_lines.h"
#include "model/edges.h"
#include "print/text.h"

struct writer {
    const struct profile *profile;
    struct metric_list metrics; /* the chosen one first, as consumers sort by that */
    uint32_t calls_index;
    FILE *out;
    struct callgrind_names *names;
    struct hot_lines lines;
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

/* Samples lie at their own lines, and all else at the function's first. So does code inlined from
 * other files, which callgrind_annotate would otherwise list as functions of their own. */
static void write_self(const struct writer *writer, uint32_t id)
{
    const struct profile *profile = writer->profile;
    const struct metric_list *metrics = &writer->metrics;
    uint64_t rest[METRIC_COUNT] = {0}, here[METRIC_COUNT] = {0};

    for (uint32_t i = 0; i < metrics->count; i++)
        rest[i] = function_self(profile, metrics->items[i], id);
    for (uint32_t at = writer->lines.starts[id]; at < writer->lines.starts[id + 1]; at++) {
        const struct hot_line *line = &writer->lines.items[at];
        if (!line->line || line->file != profile->functions[id].file) /* texts are interned */
            continue;
        for (uint32_t i = 0; i < metrics->count; i++) {
            here[i] =
                metric_is_cpu_time(profile, metrics->items[i]) ? least(line->cpu_ns, rest[i]) : 0;
            rest[i] -= here[i];
        }
        fprintf(writer->out, "%" PRIu32, line->line);
        write_values(writer, here);
    }
    fprintf(writer->out, "%" PRIu32, line_of(writer, id));
    write_values(writer, rest);
}

/* After "calls=0" consumers would take the cost for the caller's own, so a callee whose calls
 * were not counted shows one. */
static void write_call(const struct writer *writer, const struct edge *edge)
{
    uint64_t calls = writer->calls_index == NO_ID ? 0 : edge->self[writer->calls_index];

    callgrind_name_callee(writer->names, edge->callee);
    fprintf(writer->out, "calls=%" PRIu64 " %" PRIu32 "\n%" PRIu32, greatest(calls, 1),
            line_of(writer, edge->callee), line_of(writer, edge->caller));
    write_values(writer, edge->total);
}

static void write_functions(const struct writer *writer)
{
    const struct edges *edges = &writer->edges;

    for (uint32_t id = 0, next = 0; id < writer->profile->function_count; id++) {
        callgrind_name_function(writer->names, id);
        write_self(writer, id);
        for (; next < edges->count && edges->items[next].caller == id; next++)
            write_call(writer, &edges->items[next]);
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
    writer.lines = hot_lines_collect(profile);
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
    hot_lines_free(&writer.lines);
    callgrind_names_free(writer.names);
    return STATUS_DONE;
}
