#include "print/summary.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "print/stack.h"
#include "print/statistics.h"

#define HEAVY_SHARE 0.25
#define HEAVY_NS 5000000
#define MOST_STACKS 16
#define MOST_STATISTICS 8

static double overhead_share(const struct profile *profile)
{
    uint64_t overhead = profile_overhead_ns(profile);

    return share_of(overhead, plus(overhead, profile->metrics[METRIC_TIME].sum));
}

static void print_title(const struct profile *profile, const struct options *options, FILE *out)
{
    char *title = profile->process_count == 1
                      ? copy_text(profile->processes[0].command)
                      : format_text("%u processes, the first: %s", profile->process_count,
                                    profile->processes[0].command);
    char *safe = text_safe(title);
    char *fitted = text_fit(safe, options->width ? options->width : SIZE_MAX);

    fprintf(out, "%s%s%s\n", style_code(options, STYLE_BOLD), fitted,
            style_code(options, STYLE_PLAIN));
    free(fitted);
    free(safe);
    free(title);
}

static void print_overhead(const struct profile *profile, const struct options *options, FILE *out)
{
    uint64_t overhead = profile_overhead_ns(profile);
    bool is_included = profile->time == METRIC_RAW_TIME && profile->time_basis != TIME_CPU;

    if (overhead)
        text_sentence(out, options, "Overhead: %s, %s of the run, %s",
                      human(overhead, metric_unit(profile, METRIC_TIME)).text,
                      human_share(overhead_share(profile)).text,
                      profile->time_basis == TIME_TICKS ? "as kProfiler2 measured it"
                      : is_included                     ? "included in these raw times"
                                                        : "subtracted from these times");
}

void summary_heading(const struct profile *profile, const struct options *options, FILE *out)
{
    static const char *const bases[] = {
        [TIME_WALL] = "wall time", [TIME_CPU] = "CPU time (sampled)", [TIME_TICKS] = "ticks"};
    uint64_t calls = profile->metrics[METRIC_CALLS].sum, threads = profile_thread_count(profile);

    print_title(profile, options, out);
    text_sentence(
        out, options, "%s %s, %s call%s, %s thread%s, mode %s%s",
        human(profile->metrics[profile->time].sum, metric_unit(profile, METRIC_TIME)).text,
        bases[profile->time_basis], human(calls, UNIT_COUNT).text, plural(calls),
        human(threads, UNIT_COUNT).text, plural(threads), profile_mode_name(profile),
        profile->partial               ? ", partial"
        : profile_is_complete(profile) ? ""
                                       : ", not finished");
    print_overhead(profile, options, out);
    fputc('\n', out);
}

static void print_stack(const struct profile *profile, const struct options *options, FILE *out,
                        const struct thread *thread)
{
    char *stack = stack_text(profile, options, thread->stack, thread->stack_depth);

    text_sentence(out, options, "  thread %d %s: %s", thread->tid, thread->name, stack);
    free(stack);
}

/* Other views show only a few, and only where the run was cut short. */
static void print_stacks(const struct profile *profile, const struct options *options, FILE *out)
{
    bool shows_all = options->view.all_stacks;
    uint32_t count = 0;

    for (uint32_t i = 0; i < profile->thread_count; i++) {
        const struct thread *thread = &profile->threads[i];
        enum process_state state = profile->processes[thread->process].state;
        if (!thread->stack_depth || (!shows_all && state != PROCESS_KILLED))
            continue;
        if (!count)
            fputs("\nOpen stacks:\n", out);
        if (++count <= MOST_STACKS || shows_all)
            print_stack(profile, options, out, thread);
    }
    if (count > MOST_STACKS && !shows_all)
        text_sentence(out, options, "  and %u more; `kprf-report threads` shows all.",
                      count - MOST_STACKS);
}

/* Only the program's own: the heading has the gist of the built-in ones. */
static void print_statistics(const struct profile *profile, const struct options *options,
                             FILE *out)
{
    struct figures figures = figures_of(profile, 0);
    uint32_t count = 0;

    for (const struct figure *figure = figures.items; figure < figures.items + figures.count;
         figure++) {
        if (figure->meaning)
            continue;
        if (!count)
            fputs("\nStatistics:\n", out);
        if (++count <= MOST_STATISTICS)
            text_sentence(out, options, "  %s: %s", figure->name,
                          figure_text(figure, figure->value).text);
    }
    if (count > MOST_STATISTICS)
        text_sentence(out, options, "  and %u more; `kprf-report stats` shows all.",
                      count - MOST_STATISTICS);
    free(figures.items);
}

static void print_advice(const struct profile *profile, const struct options *options, FILE *out)
{
    const struct process *process = &profile->processes[0];
    bool is_exact = process->mode == KPRF_MODE_EXACT;

    if (!profile->function_count && !options->view.needs_no_functions) {
        fputc('\n', out);
        text_paragraph(out, options,
                       "Nothing was recorded. Build the program with kprf-cc or "
                       "-finstrument-functions; with KPRF_START=paused, call kprf_start().");
    }
    if (overhead_share(profile) < HEAVY_SHARE || profile_overhead_ns(profile) < HEAVY_NS ||
        profile->time_basis == TIME_TICKS)
        return;
    fputc('\n', out);
    if (profile->event_count) {
        text_paragraph(out, options,
                       "Much of this run went to reading counters, on every call. For truer "
                       "times, run without them:");
        text_sentence(out, options, "  KPRF_COUNTERS= %s", process->command);
        return;
    }
    if (process->mode == KPRF_MODE_COUNT) {
        text_paragraph(out, options,
                       "Much of this run went to counting calls. If it was built with "
                       "-finstrument-functions, have inlined functions left alone:");
        fputs("  make CC='kprf-cc cc' CXX='kprf-cc c++'\n", out);
        return;
    }
    text_sentence(out, options, "So much overhead bends the shares. To keep the counts and %s:",
                  is_exact ? "time tiny hot functions less" : "take the times from samples");
    text_sentence(out, options, "  KPRF_MODE=%s %s", is_exact ? "auto" : "count", process->command);
}

void summary_notes(const struct profile *profile, const struct options *options, FILE *out)
{
    char **warnings = summary_warnings(profile);
    bool is_text = options->format == FORMAT_TEXT;

    if (is_text && options->view.statistics)
        print_statistics(profile, options, out);
    if (is_text && *warnings)
        fprintf(out, "\n%s", style_code(options, STYLE_YELLOW));
    for (char **warning = warnings; *warning; warning++) {
        if (is_text)
            text_paragraph(out, options, *warning);
        else
            complain("%s", *warning);
    }
    if (is_text) {
        fputs(*warnings ? style_code(options, STYLE_PLAIN) : "", out);
        print_stacks(profile, options, out);
        print_advice(profile, options, out);
    }
    summary_warnings_free(warnings);
}
