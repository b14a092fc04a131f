/* The page's plain tables: threads, modules and processes. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "html/page.h"

/* Besides the page's units, "time" stands for the profile's time and "cpu" for sampled time. The
 * page hides a column that has no values. */
struct heading {
    const char *label, *unit;
};

static void write_heading(const struct page *page, const struct heading *heading)
{
    const struct series *time = &page->series[0];
    bool is_time = strcmp(heading->unit, "time") == 0, is_cpu = strcmp(heading->unit, "cpu") == 0;

    json_object(page->json, NULL);
    json_string(page->json, "label", heading->label);
    json_string(page->json, "unit",
                is_time  ? page_unit_name(time->unit)
                : is_cpu ? "ns"
                         : heading->unit);
    json_boolean(page->json, "estimated",
                 is_cpu ||
                     (is_time && (time->estimated || count_estimated_functions(page->profile))));
    json_object_end(page->json);
}

static void begin_listing(const struct page *page, const char *title,
                          const struct heading *headings, size_t count)
{
    json_object(page->json, NULL);
    json_string(page->json, "title", title);
    json_array(page->json, "columns");
    for (size_t i = 0; i < count; i++)
        write_heading(page, &headings[i]);
    json_array_end(page->json);
    json_array(page->json, "rows");
}

static void end_listing(const struct page *page)
{
    json_array_end(page->json);
    json_object_end(page->json);
}

static void write_thread(const struct page *page, const struct thread *thread)
{
    const struct profile *profile = page->profile;
    struct json *json = page->json;

    json_array(json, NULL);
    page_text(page, NULL, thread->name);
    json_signed(json, NULL, profile->processes[thread->process].pid);
    if (thread->thread_count > 1)
        json_null(json, NULL);
    else
        json_signed(json, NULL, thread->tid);
    json_number(json, NULL, profile->time == METRIC_TIME ? thread->total_ns : thread->raw_total_ns);
    json_number(json, NULL, thread->calls);
    json_number(json, NULL, metric_is_shown(profile, METRIC_CPU) ? thread->cpu_ns : NOT_MEASURED);
    json_number(json, NULL, thread->overhead_ns);
    json_number(json, NULL, thread->sleep_ns);
    json_number(json, NULL, thread->max_depth);
    json_number(json, NULL, thread->max_stack_bytes);
    json_number(json, NULL, thread->unwinds);
    json_number(json, NULL, thread->overflows);
    json_array_end(json);
}

static void write_threads(const struct page *page)
{
    const char *clock = page_unit_name(page->series[0].unit);
    const struct heading headings[] = {{"Thread", "text"},   {"Pid", "id"},
                                       {"Tid", "id"},        {page->series[0].label, "time"},
                                       {"Calls", "count"},   {"CPU", "cpu"},
                                       {"Overhead", clock},  {"Sleep", clock},
                                       {"Depth", "count"},   {"Stack", "bytes"},
                                       {"Unwinds", "count"}, {"Overflows", "count"}};

    begin_listing(page, "Threads", headings, LENGTH(headings));
    for (uint32_t id = 0; id < page->profile->thread_count; id++)
        write_thread(page, &page->profile->threads[id]);
    end_listing(page);
}

/* A sum stays NOT_MEASURED unless one of the module's functions has the metric. */
struct module_sums {
    uint64_t functions, time, calls, cpu;
};

static void add_self(const struct profile *profile, enum metric metric, uint32_t id, uint64_t *sum)
{
    if (metric_is_shown(profile, metric) && function_has(profile, metric, id))
        *sum = plus(*sum == NOT_MEASURED ? 0 : *sum, function_self(profile, metric, id));
}

static struct module_sums *sum_modules(const struct profile *profile)
{
    struct module_sums *sums = allocate(profile->module_count, sizeof *sums);

    for (uint32_t id = 0; id < profile->module_count; id++)
        sums[id] = (struct module_sums){0, NOT_MEASURED, NOT_MEASURED, NOT_MEASURED};
    for (uint32_t id = 0; id < profile->function_count; id++) {
        if (profile->functions[id].module == NO_ID)
            continue;
        struct module_sums *own = &sums[profile->functions[id].module];
        own->functions++;
        add_self(profile, profile->time, id, &own->time);
        add_self(profile, METRIC_CALLS, id, &own->calls);
        add_self(profile, METRIC_CPU, id, &own->cpu);
    }
    return sums;
}

static void write_module(const struct page *page, uint32_t id, const struct module_sums *sums)
{
    const struct profile *profile = page->profile;
    struct json *json = page->json;

    json_array(json, NULL);
    page_text(page, NULL, module_name(profile, id));
    json_number(json, NULL, sums->time);
    if (sums->time == NOT_MEASURED)
        json_null(json, NULL);
    else
        json_real(json, NULL, 100 * share_of(sums->time, profile->metrics[profile->time].sum));
    json_number(json, NULL, sums->calls);
    json_number(json, NULL, sums->cpu);
    json_number(json, NULL, sums->functions);
    page_text(page, NULL, profile->modules[id].path);
    page_text(page, NULL, profile->modules[id].build_id);
    json_array_end(json);
}

static void write_modules(const struct page *page)
{
    static const struct heading headings[] = {
        {"Module", "text"}, {"Self time", "time"},  {"Share", "percent"}, {"Calls", "count"},
        {"CPU", "cpu"},     {"Functions", "count"}, {"Path", "text"},     {"Build id", "text"}};
    struct module_sums *sums = sum_modules(page->profile);

    begin_listing(page, "Modules", headings, LENGTH(headings));
    for (uint32_t id = 0; id < page->profile->module_count; id++)
        write_module(page, id, &sums[id]);
    end_listing(page);
    free(sums);
}

static void write_process(const struct page *page, const struct process *process)
{
    struct json *json = page->json;
    bool has_usage = process->flags & KPRF_PROCESS_HAS_USAGE;

    json_array(json, NULL);
    page_text(page, NULL, process->command);
    json_signed(json, NULL, process->pid);
    page_text(page, NULL, process->host);
    json_number(json, NULL, process->rank < 0 ? NOT_MEASURED : (uint64_t)process->rank);
    json_string(json, NULL, process_state_name(process->state));
    json_number(json, NULL, process->elapsed_ns ? process->elapsed_ns : NOT_MEASURED);
    json_number(json, NULL, has_usage ? process->usage.user_ns : NOT_MEASURED);
    json_number(json, NULL, has_usage ? process->usage.system_ns : NOT_MEASURED);
    json_number(json, NULL, has_usage ? process->usage.max_resident_bytes : NOT_MEASURED);
    json_array_end(json);
}

static void write_processes(const struct page *page)
{
    static const struct heading headings[] = {
        {"Command", "text"}, {"Pid", "id"},     {"Host", "text"},
        {"Rank", "id"},      {"State", "text"}, {"Elapsed", "ns"},
        {"User", "ns"},      {"System", "ns"},  {"Memory", "bytes"}};

    begin_listing(page, "Processes", headings, LENGTH(headings));
    for (uint32_t id = 0; id < page->profile->process_count; id++)
        write_process(page, &page->profile->processes[id]);
    end_listing(page);
}

void page_write_listings(const struct page *page)
{
    json_array(page->json, "listings");
    write_threads(page);
    write_modules(page);
    write_processes(page);
    json_array_end(page->json);
}
