/* The page's plots of live bytes over time. */
#include "model/growth.h"

#include <stdlib.h>

#include "html/page.h"
#include "print/memory.h"

static void write_plot(const struct page *page, uint32_t kind, const struct growth *growth)
{
    const struct profile *profile = page->profile;
    struct json *json = page->json;

    json_object(json, NULL);
    page_text(page, "kind", profile->alloc_kinds[kind].name);
    json_boolean(json, "estimated", profile->alloc_kinds[kind].interval > 1);
    if (profile->process_count > 1)
        json_signed(json, "pid", profile->processes[growth->process].pid);
    json_number(json, "peak", growth->peak);
    json_array(json, "holders");
    for (uint32_t i = 0; i < growth->holder_count; i++)
        json_signed(json, NULL, page_place(page, growth->holders[i]));
    json_array_end(json);
    json_array(json, "points");
    for (uint32_t i = 0; i < growth->point_count; i++) {
        json_object(json, NULL);
        json_number(json, "time", growth->points[i].time_ns);
        json_number(json, "bytes", growth->points[i].bytes);
        page_numbers(page, "held", growth->points[i].held, growth->holder_count);
        json_object_end(json);
    }
    json_array_end(json);
    json_object_end(json);
}

void page_write_growth(const struct page *page)
{
    char *summary = memory_summary(page->profile);

    page_text(page, "memorySummary", summary);
    free(summary);
    json_array(page->json, "growth");
    for (uint32_t kind = 0; kind < page->profile->alloc_kind_count; kind++) {
        struct growth growth = growth_of(page->profile, kind, page->options->through);
        if (growth.point_count)
            write_plot(page, kind, &growth);
        free(growth.points);
    }
    json_array_end(page->json);
}
