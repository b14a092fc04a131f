/* The page's plain tables: threads, open stacks, modules and processes. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "html/page.h"
#include "print/stack.h"

/* Besides the page's units, "time" stands for the profile's time and "cpu" for sampled time. The
 * page hides a column that has no values. */
struct heading {
    const char *label, *unit;
};

static void write_heading(const struct page *page, const struct heading *heading)
{
    const struct series *time = &page->series[page->has_work];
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

/* Takes over `group`, the key of what the row narrows the page to; it may be NULL. */
static void begin_row(const struct page *page, char *group)
{
    json_object(page->json, NULL);
    if (group)
        json_string(page->json, "group", group);
    json_array(page->json, "cells");
    free(group);
}

static void end_row(const struct page *page)
{
    json_array_end(page->json);
    json_object_end(page->json);
}

static void write_thread(const struct page *page, uint32_t id)
{
    const struct profile *profile = page->profile;
    const struct thread *thread = &profile->threads[id];
    struct json *json = page->json;

    begin_row(page, page_thread_key(id));
    page_text(page, NULL, thread->name);
    json_signed(json, NULL, profile->processes[thread->process].pid);
    if (thread->thread_count > 1)
        json_null(json, NULL);
    else
        json_signed(json, NULL, thread->tid);
    json_number(json, NULL, profile->time == METRIC_TIME ? thread->total_ns : thread->raw_total_ns);
    json_number(json, NULL, thread->calls);
    json_number(json, NULL, metric_is_shown(profile, METRIC_CPU) ? thread->cpu_ns : NOT_MEASURED);
    json_number(json, NULL, thread->running_ns);
    json_number(json, NULL, thread->blocked_ns);
    json_number(json, NULL, thread->preempted_ns);
    json_number(json, NULL, thread->overhead_ns);
    json_number(json, NULL, thread->sleep_ns);
    json_number(json, NULL, thread->max_depth);
    json_number(json, NULL, thread->max_stack_bytes);
    json_number(json, NULL, thread->unwinds);
    json_number(json, NULL, thread->overflows);
    end_row(page);
}

static void write_threads(const struct page *page)
{
    const char *clock = page_unit_name(page->series[0].unit);
    const struct heading headings[] = {
        {"Thread", "text"},    {"Pid", "id"},
        {"Tid", "id"},         {page->series[page->has_work].label, "time"},
        {"Calls", "count"},    {"CPU", "cpu"},
        {"Running", "ns"},     {"Blocked", "ns"},
        {"Pre-empted", "ns"},  {"Overhead", clock},
        {"Sleep", clock},      {"Depth", "count"},
        {"Stack", "bytes"},    {"Unwinds", "count"},
        {"Overflows", "count"}};

    begin_listing(page, "Threads", headings, LENGTH(headings));
    for (uint32_t id = 0; id < page->profile->thread_count; id++)
        write_thread(page, id);
    end_listing(page);
}

static void write_open_stack(const struct page *page, uint32_t id)
{
    const struct thread *thread = &page->profile->threads[id];
    const struct process *process = &page->profile->processes[thread->process];
    char *stack = stack_text(page->profile, page->options, thread->stack, thread->stack_depth);

    begin_row(page, page_thread_key(id));
    page_text(page, NULL, thread->name);
    json_signed(page->json, NULL, thread->tid);
    json_signed(page->json, NULL, process->pid);
    json_string(page->json, NULL, process_state_name(process->state));
    page_text(page, NULL, stack);
    end_row(page);
    free(stack);
}

static void write_open_stacks(const struct page *page)
{
    static const struct heading headings[] = {
        {"Thread", "text"}, {"Tid", "id"}, {"Pid", "id"}, {"Process", "text"}, {"Stack", "path"}};

    begin_listing(page, "Open stacks", headings, LENGTH(headings));
    for (uint32_t id = 0; id < page->profile->thread_count; id++)
        if (page->profile->threads[id].stack_depth)
            write_open_stack(page, id);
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

    begin_row(page, NULL);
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
    end_row(page);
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

static void write_process(const struct page *page, uint32_t id)
{
    const struct process *process = &page->profile->processes[id];
    struct json *json = page->json;
    bool has_usage = process->flags & KPRF_PROCESS_HAS_USAGE;

    begin_row(page, page_process_key(id));
    page_text(page, NULL, process->command);
    json_signed(json, NULL, process->pid);
    page_text(page, NULL, process->host);
    json_number(json, NULL, process->rank < 0 ? NOT_MEASURED : (uint64_t)process->rank);
    json_string(json, NULL, process_state_name(process->state));
    json_number(json, NULL, process->elapsed_ns ? process->elapsed_ns : NOT_MEASURED);
    json_number(json, NULL, has_usage ? process->usage.user_ns : NOT_MEASURED);
    json_number(json, NULL, has_usage ? process->usage.system_ns : NOT_MEASURED);
    json_number(json, NULL, has_usage ? process->usage.max_resident_bytes : NOT_MEASURED);
    end_row(page);
}

static void write_processes(const struct page *page)
{
    static const struct heading headings[] = {
        {"Command", "text"}, {"Pid", "id"},     {"Host", "text"},
        {"Rank", "id"},      {"State", "text"}, {"Elapsed", "ns"},
        {"User", "ns"},      {"System", "ns"},  {"Memory", "bytes"}};

    begin_listing(page, "Processes", headings, LENGTH(headings));
    for (uint32_t id = 0; id < page->profile->process_count; id++)
        write_process(page, id);
    end_listing(page);
}

void page_write_listings(const struct page *page)
{
    json_array(page->json, "listings");
    write_threads(page);
    write_open_stacks(page);
    write_modules(page);
    write_processes(page);
    json_array_end(page->json);
}
