/* Chooses the functions that a page holds. A huge program's page keeps those with the largest share
 * of any metric, so that it stays small enough to send and quick to open. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "html/page.h"
#include "model/filter.h"
#include "print/text.h"

#define MOST_FUNCTION_BYTES 3500000
#define MOST_SOURCE_BYTES 3000000

/* About what each part of a function takes on the page. */
enum { ENTRY_BYTES = 60, METRIC_BYTES = 12, LATENCY_BYTES = 80, BIN_BYTES = 12, LINE_BYTES = 30 };

/* Added to a share, which is at most 1. */
enum { STANDS_OUT = 1, ASKED_FOR = 2, NEEDED = 4 };

static uint64_t length_of(const char *text)
{
    return text ? strlen(text) : 0;
}

static uint64_t *estimate_sizes(const struct page *page)
{
    const struct profile *profile = page->profile;
    uint64_t *sizes = allocate(profile->function_count, sizeof *sizes);

    for (uint32_t id = 0; id < profile->function_count; id++) {
        const struct function *function = &profile->functions[id];
        sizes[id] = ENTRY_BYTES + (uint64_t)METRIC_BYTES * page->metrics.count +
                    length_of(function_title(profile, page->options, id)) +
                    length_of(function->name) + length_of(function->bare_name) +
                    length_of(function->file) + length_of(module_name(profile, function->module)) +
                    (function->spread.measured ? LATENCY_BYTES : 0) +
                    (uint64_t)BIN_BYTES * function->spread.bin_count +
                    (page->lines ? (uint64_t)LINE_BYTES * page->lines[id].line_count : 0);
    }
    return sizes;
}

static double weight_of(const struct page *page, uint32_t id)
{
    const struct profile *profile = page->profile;
    const struct page_row *row = page->function_rows ? &page->function_rows[id] : NULL;
    bool is_narrowed = page->options->name || page->options->module;
    double share = 0;

    for (uint32_t i = 0; i < page->metrics.count; i++) {
        enum metric metric = page->metrics.items[i];
        share = fmax(share,
                     share_of(function_total(profile, metric, id), profile->metrics[metric].sum));
    }
    return fmin(share, 1) + (row && row->stands_out ? STANDS_OUT : 0) +
           (is_narrowed && page_lists(page, id) ? ASKED_FOR : 0);
}

static void need(double *weights, uint32_t id)
{
    if (id != NO_ID)
        weights[id] = NEEDED;
}

static void need_those_in_tables(const struct profile *profile, double *weights)
{
    const struct timeline *timeline = &profile->timeline;

    for (uint32_t i = 0; i < profile->waits.count; i++) {
        need(weights, profile->waits.items[i].call);
        need(weights, profile->waits.items[i].waiter);
        need(weights, profile->waits.items[i].holder);
    }
    for (uint32_t i = 0; i < timeline->slow_call_count; i++) {
        const struct slow_call *slow = &timeline->slow_calls[i];
        need(weights, timeline->tracks[slow->track].calls[slow->call].function);
    }
}

static int by_falling_weight(const void *left, const void *right, void *data)
{
    const double *weights = data;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = COMPARE(weights[b], weights[a]);

    return order ? order : COMPARE(a, b);
}

static void note_left_out(struct page *page)
{
    const struct profile *profile = page->profile;
    enum metric metric = page->metrics.items[page->metrics.chosen];
    uint64_t sum = 0;

    for (uint32_t id = 0; id < profile->function_count; id++)
        if (page->places[id] == NO_ID)
            sum = plus(sum, function_self(profile, metric, id));
    notes_add(&page->notes,
              format_text("This page holds the %s largest of %s functions. The others have %s of "
                          "\"%s\" as their own. The text report has all, and --name or --module "
                          "puts those that you choose on a page.",
                          human(page->function_count, UNIT_COUNT).text,
                          human(profile->function_count, UNIT_COUNT).text,
                          human_share(share_of(sum, profile->metrics[metric].sum)).text,
                          page->series[page->metrics.chosen].label));
}

/* `order` has the functions by falling weight. */
static void choose_texts(struct page *page, const uint32_t *order)
{
    uint32_t count = page->profile->function_count;
    uint64_t bytes = 0;

    page->has_text = allocate(count, sizeof *page->has_text);
    for (uint32_t i = 0; page->sources && i < count && bytes < MOST_SOURCE_BYTES; i++) {
        if (page->places[order[i]] == NO_ID)
            continue;
        bytes += page_source_size(page, order[i], page->sources);
        page->has_text[order[i]] = true;
    }
}

bool page_lists(const struct page *page, uint32_t id)
{
    return page->function_rows ? page->function_rows[id].rank != NO_ID
                               : function_is_chosen(page->profile, page->options, id);
}

void page_choose_functions(struct page *page)
{
    uint32_t count = page->profile->function_count, *order = allocate(count, sizeof *order);
    double *weights = allocate(count, sizeof *weights);
    uint64_t *sizes = estimate_sizes(page), bytes = 0;

    for (uint32_t id = 0; id < count; id++) {
        order[id] = id;
        weights[id] = weight_of(page, id);
    }
    need_those_in_tables(page->profile, weights);
    qsort_r(order, count, sizeof *order, by_falling_weight, weights);
    page->places = allocate(count, sizeof *page->places);
    for (uint32_t i = 0; i < count; i++) {
        bytes += sizes[order[i]];
        if (bytes > MOST_FUNCTION_BYTES && weights[order[i]] < NEEDED)
            page->places[order[i]] = NO_ID;
    }
    for (uint32_t id = 0; id < count; id++)
        if (page->places[id] != NO_ID)
            page->places[id] = page->function_count++;
    choose_texts(page, order);
    page->is_huge = page->function_count < count;
    if (page->is_huge)
        note_left_out(page);
    free(order);
    free(weights);
    free(sizes);
}
