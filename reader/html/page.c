#include "html/page.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "print/text.h"

#define DATA_MARK "@PROFILE@"

static const unsigned char template_bytes[] = {
#include "page.inc"
    0};

static const char *data_mark(void)
{
    return strstr((const char *)template_bytes, DATA_MARK);
}

const char *page_unit_name(enum unit unit)
{
    static const char *const names[] = {[UNIT_COUNT] = "count",
                                        [UNIT_NANOSECONDS] = "ns",
                                        [UNIT_TICKS] = "ticks",
                                        [UNIT_BYTES] = "bytes"};

    return names[unit];
}

struct series series_of(const struct profile *profile, enum metric metric)
{
    static const char *const labels[METRIC_COUNT] = {
        [METRIC_CALLS] = "Calls",
        [METRIC_TIME] = "Time",
        [METRIC_RAW_TIME] = "Raw time",
        [METRIC_CPU] = "CPU",
        [METRIC_ALLOC_COUNT] = "Allocations",
        [METRIC_ALLOC_BYTES] = "Allocated",
        [METRIC_PEAK_BYTES] = "At peak",
        [METRIC_LEAKED_BYTES] = "Never freed",
    };
    struct series series = {.key = metric_name(profile, metric),
                            .label = labels[metric],
                            .unit = metric_unit(profile, metric),
                            .estimated = metric_is_sampled(profile, metric),
                            .timed = metric == profile->time,
                            .counts = metric == METRIC_CALLS};

    if (series.timed && profile->time_basis == TIME_CPU)
        series.label = "CPU time";
    if (!series.label)
        series.label = series.key;
    return series;
}

void page_text(const struct page *page, const char *key, const char *text)
{
    char *safe = text ? text_safe(text) : NULL;

    json_string(page->json, key, safe);
    free(safe);
}

void page_numbers(const struct page *page, const char *key, const uint64_t *values, uint32_t count)
{
    json_array(page->json, key);
    for (uint32_t i = 0; i < count; i++)
        json_number(page->json, NULL, values[i]);
    json_array_end(page->json);
}

static int falling(const void *left, const void *right)
{
    return COMPARE(*(const double *)right, *(const double *)left);
}

double page_threshold(double *values, size_t count, size_t most)
{
    if (count <= most)
        return -1;
    qsort(values, count, sizeof *values, falling);
    return values[most];
}

uint64_t page_noise(const struct change *change)
{
    return change->exact ? NOT_MEASURED : change->noise;
}

uint32_t page_noise_flags(const struct page_change *change)
{
    return (change_is_noise(&change->self) ? PAGE_SELF_IS_NOISE : 0) |
           (change_is_noise(&change->total) ? PAGE_TOTAL_IS_NOISE : 0);
}

uint32_t page_row_flags(const struct page_row *row, const struct page_change *change)
{
    return !row->exists[OLD]   ? PAGE_ADDED
           : !row->exists[NEW] ? PAGE_REMOVED
                               : page_noise_flags(change);
}

void page_fact(const struct page *page, bool warning, const char *text)
{
    json_object(page->json, NULL);
    page_text(page, "text", text);
    json_boolean(page->json, "warning", warning);
    json_object_end(page->json);
}

void page_fact_of_choice(const struct page *page)
{
    const char *name = page->options->name, *module = page->options->module;
    char *text = format_text("lists only %s%s%s", name ? name : "functions", module ? " in " : "",
                             module ? module : "");

    if (name || module)
        page_fact(page, false, text);
    free(text);
}

void page_figure(const struct page *page, const char *label, uint64_t value,
                 const struct series *series)
{
    json_object(page->json, NULL);
    page_text(page, "label", label);
    json_number(page->json, "value", value);
    json_string(page->json, "unit", page_unit_name(series->unit));
    json_boolean(page->json, "estimated", series->estimated);
    json_object_end(page->json);
}

void page_begin(struct page *page, const char *title, FILE *out)
{
    fwrite(template_bytes, 1, (size_t)(data_mark() - (const char *)template_bytes), out);
    page->out = out;
    page->json = json_begin(out);
    page_text(page, "title", title);
    json_boolean(page->json, "comparison", page->function_rows != NULL);
    page_choose_functions(page);
    json_number(page->json, "functionCount", page->profile->function_count);
}

static void write_metrics(const struct page *page)
{
    json_number(page->json, "metric", page->metrics.chosen);
    json_array(page->json, "metrics");
    for (uint32_t i = 0; i < page->metrics.count; i++) {
        const struct series *series = &page->series[i];
        json_object(page->json, NULL);
        page_text(page, "key", series->key);
        page_text(page, "label", series->label);
        json_string(page->json, "unit", page_unit_name(series->unit));
        json_boolean(page->json, "estimated", series->estimated);
        json_boolean(page->json, "timed", series->timed);
        json_boolean(page->json, "counts", series->counts);
        json_number(page->json, "sum", page->profile->metrics[page->metrics.items[i]].sum);
        json_object_end(page->json);
    }
    json_array_end(page->json);
}

void page_end(struct page *page)
{
    write_metrics(page);
    page_write_functions(page);
    page_write_edges(page);
    page_write_tree(page);
    json_array(page->json, "notes");
    for (uint32_t i = 0; i < page->notes.count; i++)
        page_text(page, NULL, page->notes.items[i]);
    json_array_end(page->json);
    json_end(page->json);
    fputs(data_mark() + strlen(DATA_MARK), page->out);
    notes_free(&page->notes);
    free(page->places);
    free(page->has_text);
}
