/* --format html: the page of one profile. */
#include "html/report.h"

#include <stdlib.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "html/page.h"
#include "model/build.h"

static char *title_of(const struct profile *profile)
{
    if (profile->process_count == 1)
        return copy_text(profile->processes[0].command);
    return format_text("%u processes, the first: %s", profile->process_count,
                       profile_first_process(profile)->command);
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
    struct profile *copy = profile_copy(profile, split, profile);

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
    page->series[1].label = page->options->raw ? "Raw time with waits" : "Time with waits";
}

/* An exec keeps the pid, and may keep the name. */
static char **name_images(const struct profile *profile)
{
    const struct process *processes = profile->processes;
    uint32_t count = profile->process_count, *next = allocate(count, sizeof *next);
    char **names = allocate(count, sizeof *names);
    struct lookup firsts = {0};

    /* The images of one process form a ring. */
    for (uint32_t id = 0; id < count; id++) {
        const uint64_t key[] = {(uint32_t)processes[id].pid, processes[id].birth,
                                (uintptr_t)processes[id].host};
        uint32_t first = lookup_add(&firsts, key, sizeof key, id);
        next[id] = first == id ? id : next[first];
        next[first] = id;
    }
    for (uint32_t id = 0; id < count; id++) {
        uint32_t earlier = 0, later = 0;
        for (uint32_t other = next[id]; other != id; other = next[other]) {
            earlier += processes[other].start_unix_ns < processes[id].start_unix_ns;
            later += processes[other].start_unix_ns > processes[id].start_unix_ns;
        }
        if (earlier + later > 1 && earlier)
            names[id] = format_text(", after exec %u", earlier);
        else if (earlier + later)
            names[id] = copy_text(earlier ? ", after exec" : ", before exec");
    }
    lookup_clear(&firsts);
    free(next);
    return names;
}

enum status html_write_report(const struct profile *profile, const struct options *options,
                              const struct page_sheet *sheets, size_t sheet_count, FILE *out)
{
    struct page page = {.options = options};
    struct options unnarrowed = *options;

    /* They narrow only the table of functions, which an export does not have. */
    unnarrowed.name = unnarrowed.module = NULL;
    if (!export_metrics(profile, &unnarrowed, &page.metrics))
        return STATUS_USAGE;
    choose_series(&page, profile);
    struct profile *split = page.has_work ? copy_for_page(&page, profile, SPLIT_BY_THREAD) : NULL;
    const struct profile *all = profile->pooled ? profile->pooled : profile;
    struct profile *whole = profile->tree_count > 1 ? copy_for_page(&page, all, SPLIT_NONE) : NULL;
    char *title = title_of(profile);
    page.split = split ? split : profile;
    page.profile = whole ? whole : page.split;
    page.images = name_images(profile);
    struct sources sources = {.map = options->source_map};
    page.sources = options->with_source ? &sources : NULL;
    page.lines = line_figures_collect(page.profile);
    page.edges =
        edges_collect(page.profile, page.metrics.items, page.metrics.count, EDGE_OUTERMOST_EDGE);
    page_begin(&page, title, out);
    json_boolean(page.json, "hasSource", options->with_source);
    page_write_heading(&page);
    page_write_listings(&page, sheets, sheet_count);
    page_write_groups(&page);
    page_write_waits(&page);
    page_write_growth(&page);
    page_write_timeline(&page);
    page_end(&page);
    free(title);
    line_figures_free(page.profile, page.lines);
    sources_free(&sources);
    for (uint32_t id = 0; id < profile->process_count; id++)
        free(page.images[id]);
    free(page.images);
    profile_free(split);
    profile_free(whole);
    return STATUS_DONE;
}
