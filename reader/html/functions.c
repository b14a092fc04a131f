/* The page's functions, and the calls between them. */
#include <string.h>

#include "formats/edges.h"
#include "formats/hot_lines.h"
#include "html/page.h"
#include "model/filter.h"

static uint32_t flags_of(const struct page *page, uint32_t id)
{
    const struct function *function = &page->profile->functions[id];
    uint32_t flags = page->function_flags[id];

    if (function->flags & FUNCTION_ESTIMATED)
        flags |= PAGE_ESTIMATED;
    if (function->flags & FUNCTION_UNINSTRUMENTED)
        flags |= PAGE_SAMPLED;
    return flags;
}

static void write_values(const struct page *page, const char *key, uint32_t id,
                         uint64_t (*value_of)(const struct profile *, enum metric, uint32_t))
{
    json_array(page->json, key);
    for (uint32_t i = 0; i < page->metrics.count; i++) {
        enum metric metric = page->metrics.items[i];
        bool measured = page->comparison || function_has(page->profile, metric, id);
        page_value(page, NULL, measured ? value_of(page->profile, metric, id) : NOT_MEASURED,
                   &page->series[i]);
    }
    json_array_end(page->json);
}

static void write_latency(const struct page *page, const struct spread *spread)
{
    struct json *json = page->json;

    json_object(json, "latency");
    json_string(json, "unit", page->profile->time_basis == TIME_TICKS ? "ticks" : "ns");
    json_array(json, "spread");
    json_number(json, NULL, spread->min);
    json_number(json, NULL, spread_percentile(spread, 50));
    json_number(json, NULL, spread_percentile(spread, 90));
    json_number(json, NULL, spread_percentile(spread, 99));
    json_number(json, NULL, spread->max);
    json_array_end(json);
    json_array(json, "bins");
    for (uint32_t i = 0; i < spread->bin_count && !spread->incomplete; i++) {
        json_array(json, NULL);
        json_number(json, NULL, spread->bins[i].ns);
        json_number(json, NULL, spread->bins[i].calls);
        json_array_end(json);
    }
    json_array_end(json);
    json_object_end(json);
}

static void write_lines(const struct page *page, const struct hot_lines *lines, uint32_t id)
{
    json_array(page->json, "lines");
    for (uint32_t at = lines->starts[id]; at < lines->starts[id + 1]; at++) {
        const struct hot_line *line = &lines->items[at];
        json_array(page->json, NULL);
        page_text(page, NULL, line->file ? line->file : "");
        json_number(page->json, NULL, line->line);
        json_number(page->json, NULL, line->cpu_ns);
        json_array_end(page->json);
    }
    json_array_end(page->json);
}

static void write_function(const struct page *page, const struct hot_lines *lines, uint32_t id)
{
    const struct function *function = &page->profile->functions[id];
    const char *title = function_title(page->profile, page->options, id);

    json_object(page->json, NULL);
    page_text(page, "name", title);
    if (strcmp(title, function->name) != 0)
        page_text(page, "fullName", function->name);
    if (function->module != NO_ID)
        page_text(page, "module", module_name(page->profile, function->module));
    if (function->file) {
        page_text(page, "file", function->file);
        json_number(page->json, "line", function->line);
    }
    json_number(page->json, "flags", flags_of(page, id));
    write_values(page, "self", id, function_self);
    write_values(page, "total", id, function_total);
    if (function->spread.measured)
        write_latency(page, &function->spread);
    if (lines->starts[id] < lines->starts[id + 1])
        write_lines(page, lines, id);
    json_object_end(page->json);
}

static void write_edge_values(const struct page *page, const char *key, const uint64_t *values)
{
    json_array(page->json, key);
    for (uint32_t i = 0; i < page->metrics.count; i++)
        page_value(page, NULL, values[i], &page->series[i]);
    json_array_end(page->json);
}

static void write_edges(const struct page *page)
{
    struct edges edges = edges_collect(page->profile, &page->metrics, EDGE_OUTERMOST_EDGE);

    json_array(page->json, "edges");
    for (uint32_t at = 0; at < edges.count && edges.items[at].caller != NO_ID; at++) {
        const struct edge *edge = &edges.items[at];
        json_object(page->json, NULL);
        json_number(page->json, "caller", edge->caller);
        json_number(page->json, "callee", edge->callee);
        write_edge_values(page, "self", edge->self);
        write_edge_values(page, "total", edge->total);
        json_object_end(page->json);
    }
    json_array_end(page->json);
    edges_free(&edges);
}

void page_write_functions(const struct page *page)
{
    struct hot_lines lines = hot_lines_collect(page->profile);

    json_array(page->json, "functions");
    for (uint32_t id = 0; id < page->profile->function_count; id++)
        write_function(page, &lines, id);
    json_array_end(page->json);
    hot_lines_free(&lines);
    write_edges(page);
}
