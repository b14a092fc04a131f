/* --format html: the page of one profile. */
#include <stdlib.h>
#include <time.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "html/page.h"
#include "html/report.h"
#include "print/cells.h"
#include "print/text.h"

#define NS_PER_SECOND 1000000000
#define HEAVY_OVERHEAD 0.25

static void write_owned_fact(const struct page *page, char *text)
{
    page_fact(page, false, text);
    free(text);
}

static void write_start(const struct page *page, uint64_t unix_ns)
{
    time_t seconds = (time_t)(unix_ns / NS_PER_SECOND);
    struct tm parts;
    char text[64];

    if (unix_ns && gmtime_r(&seconds, &parts) &&
        strftime(text, sizeof text, "%Y-%m-%d %H:%M UTC", &parts))
        page_fact(page, false, text);
}

static void write_overhead_fact(const struct page *page)
{
    uint64_t overhead = profile_overhead_ns(page->profile);
    double share = share_of(overhead, plus(overhead, page->profile->metrics[METRIC_TIME].sum));
    char *text = format_text("%s of the run was overhead", human_share(share).text);

    if (overhead)
        page_fact(page, share >= HEAVY_OVERHEAD, text);
    free(text);
}

static void write_facts(const struct page *page)
{
    const struct profile *profile = page->profile;
    const struct losses *losses = &profile->losses;
    uint64_t threads = profile_thread_count(profile);

    json_array(page->json, "facts");
    if (!profile_is_complete(profile))
        page_fact(page, true, profile->partial ? "partial" : "unfinished");
    if (losses->calls || losses->contexts || losses->samples || losses->allocations)
        page_fact(page, true, "has losses");
    write_overhead_fact(page);
    if (page->options->thread)
        write_owned_fact(page, format_text("only threads %s", page->options->thread));
    if (page->options->alloc_kind)
        write_owned_fact(page, format_text("only %s allocations", page->options->alloc_kind));
    write_owned_fact(page, format_text("%s mode", profile_mode_name(profile)));
    if (profile->process_count > 1)
        write_owned_fact(page, format_text("%u processes", profile->process_count));
    write_owned_fact(page, format_text("%ju thread%s", (uintmax_t)threads, plural(threads)));
    if (profile->process_count)
        write_start(page, profile->processes[0].start_unix_ns);
    json_array_end(page->json);
}

static void write_metric_figure(const struct page *page, enum metric metric)
{
    const struct profile *profile = page->profile;
    struct series series = series_of(profile, metric);

    series.estimated |= series.timed && count_estimated_functions(profile);
    if (metric_is_shown(profile, metric))
        page_figure(page, series.label, profile->metrics[metric].sum, &series);
}

static void write_figures(const struct page *page)
{
    static const struct series count = {.unit = UNIT_COUNT, .runs = 1};
    const struct profile *profile = page->profile;
    struct series overhead = {
        .unit = metric_unit(profile, profile->time), .estimated = true, .runs = 1};
    bool is_included = profile->time == METRIC_RAW_TIME && profile->time_basis != TIME_CPU;

    json_array(page->json, "figures");
    write_metric_figure(page, profile->time);
    write_metric_figure(page, METRIC_CPU);
    if (profile->metrics[METRIC_CALLS].sum) /* a program that was only sampled has none counted */
        write_metric_figure(page, METRIC_CALLS);
    write_metric_figure(page, METRIC_ALLOC_BYTES);
    page_figure(page, "Functions", profile->function_count, &count);
    page_figure(page, "Call paths", profile->context_count, &count);
    if (profile_overhead_ns(profile) && profile->time_basis != TIME_TICKS)
        page_figure(page, is_included ? "Overhead, included" : "Overhead, subtracted",
                    profile_overhead_ns(profile), &overhead);
    json_array_end(page->json);
}

/* The same functions as `flat` marks. */
static uint32_t *overhead_flags(const struct profile *profile, const struct options *options)
{
    uint32_t *flags = allocate(profile->function_count, sizeof *flags);

    for (uint32_t id = 0; id < profile->function_count; id++)
        if (cell_subject((struct subject){profile, id, NO_ID}, options).suffix)
            flags[id] = PAGE_OVERHEAD;
    return flags;
}

enum status format_html(const struct profile *profile, const struct options *options, FILE *out)
{
    struct page page = {.profile = profile, .options = options};

    if (!export_metrics(profile, options, &page.metrics))
        return STATUS_USAGE;
    uint32_t *flags = overhead_flags(profile, options);
    for (uint32_t i = 0; i < page.metrics.count; i++)
        page.series[i] = series_of(profile, page.metrics.items[i]);
    page.function_flags = flags;
    notes_add_warnings(&page.notes, "", profile);
    page_begin(&page, profile->process_count ? profile->processes[0].command : "", out);
    write_facts(&page);
    write_figures(&page);
    page_write_listings(&page);
    page_end(&page);
    free(flags);
    return STATUS_DONE;
}
