/* What the page of one profile says of it as a whole: facts, figures and notes. */
#include <stdlib.h>
#include <time.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "html/page.h"
#include "print/stack.h"
#include "print/summary.h"
#include "print/text.h"

#define MOST_NOTED_STACKS 4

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
    struct summary_overhead overhead = summary_overhead(page->profile);
    char *text = format_text("%s of the %s was overhead", human_share(overhead.share).text,
                             overhead.build_cpu_ns ? "CPU time" : "run");

    if (overhead.ns)
        page_fact(page, overhead_weight(page->profile) != OVERHEAD_SLIGHT, text);
    free(text);
}

/* The title names the first process, which may well have finished. */
static void write_unfinished(const struct page *page)
{
    const struct profile *profile = page->profile;
    const struct process *last = NULL;
    uint32_t count = 0;

    for (uint32_t id = 0; id < profile->process_count; id++) {
        if (profile->processes[id].state != PROCESS_FINISHED) {
            last = &profile->processes[id];
            count++;
        }
    }
    if (!last)
        return;
    char *text = profile->process_count == 1 ? copy_text("unfinished")
                 : count == 1
                     ? format_text("unfinished: process %d, %.40s", last->pid, last->command)
                     : format_text("unfinished: %u of %u processes", count, profile->process_count);
    page_fact(page, true, text);
    free(text);
}

static void write_facts(const struct page *page)
{
    const struct profile *profile = page->profile;
    const struct losses *losses = &profile->losses;
    uint64_t threads = profile_thread_count(profile);

    json_array(page->json, "facts");
    if (profile->partial)
        page_fact(page, true, "partial");
    write_unfinished(page);
    if (losses->calls || losses->contexts || losses->samples || losses->allocations)
        page_fact(page, true, "has losses");
    write_overhead_fact(page);
    page_fact_of_choice(page);
    if (page->options->thread)
        write_owned_fact(page, format_text("only threads %s", page->options->thread));
    if (page->options->alloc_kind)
        write_owned_fact(page, format_text("only %s allocations", page->options->alloc_kind));
    if (count_processes_with(profile, PROCESS_STOPPED))
        page_fact(page, false, "recording stopped");
    if (count_processes_with(profile, PROCESS_ONLY_SAMPLED) == profile->process_count)
        page_fact(page, false, "sampled only");
    else
        write_owned_fact(page, format_text("%s mode", profile_mode_name(profile)));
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
    if (series.timed && profile->time_basis == TIME_WALL && profile_thread_count(profile) > 1)
        series.label = metric == METRIC_TIME ? "Time, all threads" : "Raw time, all threads";
    if (metric_is_shown(profile, metric))
        page_figure(page, series.label, profile->metrics[metric].sum, &series);
}

static void write_figures(const struct page *page)
{
    static const struct series duration = {.unit = UNIT_NANOSECONDS};
    const struct profile *profile = page->profile;
    struct series overhead = {.unit = metric_unit(profile, profile->time), .estimated = true};
    struct summary_overhead cost = summary_overhead(profile);
    bool is_included = profile->time == METRIC_RAW_TIME && profile->time_basis != TIME_CPU;

    json_array(page->json, "figures");
    if (profile_elapsed_ns(profile))
        page_figure(page, "Elapsed", profile_elapsed_ns(profile), &duration);
    write_metric_figure(page, profile->time);
    if (profile->waiting_ns > profile->preempted_ns)
        page_figure(page, "Of it, waiting", profile->waiting_ns - profile->preempted_ns, &duration);
    if (profile->preempted_ns)
        page_figure(page, "Of it, pre-empted", profile->preempted_ns, &duration);
    write_metric_figure(page, METRIC_CPU);
    if (summary_counts_calls(profile))
        write_metric_figure(page, METRIC_CALLS);
    write_metric_figure(page, METRIC_ALLOC_BYTES);
    if (cost.ns && profile->time_basis != TIME_TICKS)
        page_figure(page,
                    cost.build_cpu_ns ? "Overhead"
                    : is_included     ? "Overhead, included"
                                      : "Overhead, subtracted",
                    cost.ns, &overhead);
    json_array_end(page->json);
}

/* Where a process was cut short, its threads' stacks say where. */
static void note_open_stacks(struct page *page)
{
    const struct profile *profile = page->profile;
    uint32_t count = 0;

    for (uint32_t id = 0; id < profile->thread_count; id++) {
        const struct thread *thread = &profile->threads[id];
        const struct process *process = &profile->processes[thread->process];
        if (!thread->stack_depth || process->state != PROCESS_KILLED || ++count > MOST_NOTED_STACKS)
            continue;
        char *stack = stack_text(profile, page->options, thread->stack, thread->stack_depth);
        char *label = page_thread_label(page, id, 0);
        notes_add(&page->notes, format_text("At the end, %s was in: %s", label, stack));
        free(label);
        free(stack);
    }
    if (count > MOST_NOTED_STACKS)
        notes_add(&page->notes, format_text("Open stacks, below the graph, has %u more.",
                                            count - MOST_NOTED_STACKS));
}

/* Takes over the sentences. */
static void note_all(struct page *page, char **sentences)
{
    for (char **line = sentences; *line; line++)
        notes_add(&page->notes, copy_text(*line));
    summary_warnings_free(sentences);
}

void page_write_heading(struct page *page)
{
    bool advice_leads = overhead_weight(page->profile) == OVERHEAD_DOMINANT;

    note_all(page, summary_deadlocks(page->profile));
    if (advice_leads)
        note_all(page, summary_advice(page->profile));
    note_all(page, summary_cautions(page->profile));
    note_open_stacks(page);
    if (!advice_leads)
        note_all(page, summary_advice(page->profile));
    write_facts(page);
    write_figures(page);
}
