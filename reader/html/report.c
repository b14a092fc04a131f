/* --format html: the page of one profile. */
#include "html/report.h"

#include <stdlib.h>

#include "base/memory.h"
#include "html/page.h"
#include "model/build.h"

static char *title_of(const struct profile *profile)
{
    if (profile->process_count == 1)
        return copy_text(profile->processes[0].command);
    return format_text("%u processes, the first: %s", profile->process_count,
                       profile->processes[0].command);
}

static void add_work(struct profile *profile)
{
    const struct function *functions = profile->functions;

    profile_record(profile, METRIC_WORK);
    for (uint32_t id = 0; id < profile->context_count; id++)
        if (!(functions[profile->contexts[id].function].flags & FUNCTION_WAIT))
            profile_charge(profile, METRIC_WORK, id, context_self(profile, profile->time, id));
    for (uint32_t i = 0, count = profile->loose_value_count; i < count; i++) {
        struct loose_value value = profile->loose_values[i];
        if (value.metric != profile->time || functions[value.function].flags & FUNCTION_WAIT)
            continue;
        value.metric = METRIC_WORK;
        profile_add_loose_value(profile, &value);
    }
}

/* Ids of functions, threads and processes stay as they are. */
static struct profile *copy_for_page(const struct page *page, const struct profile *profile,
                                     enum split split)
{
    struct profile *copy = profile_new();
    struct problem problem;

    profile_add(copy, profile, &(struct sum_options){.split = split}, &problem);
    copy->time = profile->time;
    if (page->has_work)
        add_work(copy);
    profile_finish(copy);
    return copy;
}

/* Idle threads would bury the work, so the page opens without the waits. */
static void choose_series(struct page *page, const struct profile *profile)
{
    struct metric_list *metrics = &page->metrics;

    page->has_work = profile->waiting_ns && profile->event_count < MAX_EVENTS;
    for (uint32_t i = metrics->count; i--;) {
        page->series[i + page->has_work] = series_of(profile, metrics->items[i]);
        metrics->items[i + page->has_work] = metrics->items[i];
    }
    if (!page->has_work)
        return;
    metrics->items[0] = METRIC_WORK;
    metrics->count++;
    metrics->chosen += page->options->metric || !profile_work_ns(profile);
    page->series[0] = page->series[1];
    page->series[0].key = "work";
    page->series[0].label = "Work";
    page->series[1].label = "Time with waits";
}

enum status format_html(const struct profile *profile, const struct options *options, FILE *out)
{
    struct page page = {.options = options};

    if (!export_metrics(profile, options, &page.metrics))
        return STATUS_USAGE;
    choose_series(&page, profile);
    struct profile *split = page.has_work ? copy_for_page(&page, profile, SPLIT_BY_THREAD) : NULL;
    struct profile *whole =
        profile->tree_count > 1 ? copy_for_page(&page, profile, SPLIT_NONE) : NULL;
    char *title = title_of(profile);
    page.split = split ? split : profile;
    page.profile = whole ? whole : page.split;
    page_begin(&page, title, out);
    page_write_heading(&page);
    page_write_listings(&page);
    page_write_groups(&page);
    page_write_waits(&page);
    page_write_timeline(&page);
    page_end(&page);
    free(title);
    profile_free(split);
    profile_free(whole);
    return STATUS_DONE;
}
