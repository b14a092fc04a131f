/* The page's functions. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "html/page.h"
#include "model/filter.h"
#include "print/cells.h"

static uint32_t flags_of(const struct page *page, uint32_t id)
{
    const struct function *function = &page->profile->functions[id];
    uint32_t flags = page_lists(page, id) ? 0 : PAGE_UNLISTED;

    if (page->function_rows)
        flags |= page_row_flags(&page->function_rows[id], &page->function_rows[id].change);
    else if (!(function->flags & FUNCTION_INLINED) &&
             cell_subject((struct subject){page->profile, id, NO_ID}, page->options).suffix)
        flags |= PAGE_OVERHEAD; /* the same functions as `flat` marks */
    if (function->flags & FUNCTION_INLINED)
        flags |= PAGE_INLINED;
    if (function->flags & FUNCTION_COUNTED)
        flags |= PAGE_COUNTED;
    if (function->flags & FUNCTION_WAIT)
        flags |= PAGE_WAIT;
    if (function->flags & FUNCTION_IMPORTED)
        flags |= PAGE_IMPORTED;
    if (function->flags & FUNCTION_ESTIMATED)
        flags |= PAGE_ESTIMATED;
    if (function->flags & FUNCTION_UNINSTRUMENTED)
        flags |= PAGE_SAMPLED;
    return flags;
}

static bool is_measured(const struct page *page, uint32_t place, uint32_t id)
{
    const struct profile *profile = page->profile;

    if (page->has_work && place == 0)
        return function_has(profile, profile->time, id) &&
               !(profile->functions[id].flags & FUNCTION_WAIT);
    return page->function_rows ? page->function_rows[id].is_measured[place]
                               : function_has(profile, page->metrics.items[place], id);
}

static void write_values(const struct page *page, const char *key, uint32_t id,
                         uint64_t (*value_of)(const struct profile *, enum metric, uint32_t))
{
    json_array(page->json, key);
    for (uint32_t i = 0; i < page->metrics.count; i++) {
        enum metric metric = page->metrics.items[i];
        bool measured = is_measured(page, i, id);
        json_number(page->json, NULL,
                    measured ? value_of(page->profile, metric, id) : NOT_MEASURED);
    }
    json_array_end(page->json);
}

void page_write_timing(const struct page *page, uint64_t timed_calls, const struct spread *spread)
{
    struct json *json = page->json;

    if (!spread->measured)
        return;
    json_object(json, "latency");
    json_number(json, "calls", timed_calls);
    json_string(json, "unit", page->profile->time_basis == TIME_TICKS ? "ticks" : "ns");
    json_array(json, "spread");
    json_number(json, NULL, spread->min);
    json_number(json, NULL, spread_percentile(spread, 50));
    json_number(json, NULL, spread_percentile(spread, 90));
    json_number(json, NULL, spread_percentile(spread, 99));
    json_number(json, NULL, spread_percentile(spread, 99.9));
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

/* By function id and then by place: the own values of the code that was inlined into it. */
static uint64_t *sum_inlined(const struct page *page)
{
    const struct profile *profile = page->profile;
    uint32_t count = page->metrics.count;
    uint32_t *hosts = allocate(profile->context_count, sizeof *hosts);
    uint64_t *sums = allocate((size_t)profile->function_count * count, sizeof *sums);

    for (uint32_t id = 0; id < profile->context_count; id++) {
        const struct context *context = &profile->contexts[id];
        bool is_inlined = profile->functions[context->function].flags & FUNCTION_INLINED &&
                          context->parent != NO_ID;
        hosts[id] = is_inlined ? hosts[context->parent] : context->function;
        uint64_t *own = &sums[(size_t)hosts[id] * count];
        for (uint32_t i = 0; is_inlined && i < count; i++)
            own[i] = plus(own[i], context_self(profile, page->metrics.items[i], id));
    }
    free(hosts);
    return sums;
}

static void write_inlined(const struct page *page, const uint64_t *sums)
{
    for (uint32_t i = 0; i < page->metrics.count; i++) {
        if (sums[i]) {
            page_numbers(page, "inlined", sums, page->metrics.count);
            return;
        }
    }
}

static void write_function(const struct page *page, uint32_t id, const uint64_t *inlined,
                           bool is_lock)
{
    const struct function *function = &page->profile->functions[id];
    const char *title = function_title(page->profile, page->options, id);

    json_object(page->json, NULL);
    page_text(page, "name", title);
    if (strcmp(title, function->name) != 0)
        page_text(page, "fullName", function->name);
    if (strcmp(title, function->bare_name) != 0)
        page_text(page, "bareName", function->bare_name);
    if (function->module != NO_ID)
        page_text(page, "module", module_name(page->profile, function->module));
    if (function->file) {
        page_text(page, "file", function->file);
        json_number(page->json, "line", function->line);
    }
    json_number(page->json, "flags", flags_of(page, id) | (is_lock ? PAGE_LOCK : 0));
    write_values(page, "self", id, function_self);
    write_values(page, "total", id, function_total);
    if (page->function_rows) {
        json_number(page->json, "rank", page->function_rows[id].rank);
        json_array(page->json, "noise");
        json_number(page->json, NULL, page_noise(&page->function_rows[id].change.self));
        json_number(page->json, NULL, page_noise(&page->function_rows[id].change.total));
        json_array_end(page->json);
    }
    page_write_timing(page, function->timed_calls, &function->spread);
    write_inlined(page, inlined);
    if (page->lines)
        page_write_lines(page, id, page->has_text[id] ? page->sources : NULL);
    json_object_end(page->json);
}

void page_write_functions(const struct page *page)
{
    uint64_t *inlined = sum_inlined(page);
    const struct waits *waits = &page->profile->waits;
    bool *is_lock = allocate(page->profile->function_count, sizeof *is_lock);

    for (uint32_t i = 0; i < waits->count; i++)
        is_lock[waits->items[i].call] |= waits->items[i].kind == KPRF_WAIT_LOCK;
    json_array(page->json, "functions");
    for (uint32_t id = 0; id < page->profile->function_count; id++)
        if (page_place(page, id) >= 0)
            write_function(page, id, &inlined[(size_t)id * page->metrics.count], is_lock[id]);
    json_array_end(page->json);
    free(inlined);
    free(is_lock);
}
