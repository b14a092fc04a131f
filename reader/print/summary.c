#include "print/summary.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "kprf_format/remote.h"
#include "print/hangs.h"
#include "print/stack.h"
#include "print/statistics.h"

#define NOTABLE_DIFFERENCE 0.1
#define MOST_STACKS 16
#define MOST_STATISTICS 8

static bool is_series_of_windows(const struct profile *profile)
{
    const struct process *first = profile_first_process(profile);
    uint32_t windows = 0;

    for (uint32_t i = 0; i < profile->process_count; i++)
        windows += profile->processes[i].flags & KPRF_PROCESS_WINDOW &&
                   profile->processes[i].pid == first->pid &&
                   profile->processes[i].run_id == first->run_id;
    return windows > 1;
}

static void print_title(const struct profile *profile, const struct options *options, FILE *out)
{
    char *title = profile->process_count == 1
                      ? copy_text(profile->processes[0].command)
                      : format_text("%u %s, the first: %s", profile->process_count,
                                    is_series_of_windows(profile) ? "windows" : "processes",
                                    profile_first_process(profile)->command);
    char *safe = text_safe(title);
    char *fitted = text_fit(safe, options->width ? options->width : SIZE_MAX);

    fprintf(out, "%s%s%s\n", style_code(options, STYLE_BOLD), fitted,
            style_code(options, STYLE_PLAIN));
    free(fitted);
    free(safe);
    free(title);
}

/* A build's cost lies in starting and ending its processes, and its wall time is mostly waiting. */
struct summary_overhead summary_overhead(const struct profile *profile)
{
    struct commands commands = commands_of(profile);
    struct summary_overhead overhead = {profile_overhead_ns(profile), 0, overhead_share(profile)};

    if (commands.are_several && commands.overhead_ns)
        overhead = (struct summary_overhead){commands.overhead_ns, commands.cpu_ns,
                                             share_of(commands.overhead_ns, commands.cpu_ns)};
    commands_free(&commands);
    return overhead;
}

static bool print_overhead_of_commands(const struct profile *profile, const struct options *options,
                                       FILE *out)
{
    struct summary_overhead overhead = summary_overhead(profile);

    if (overhead.build_cpu_ns)
        text_sentence(out, options, "Overhead: %s, %s of the %s of CPU time",
                      human(overhead.ns, UNIT_NANOSECONDS).text, human_share(overhead.share).text,
                      human(overhead.build_cpu_ns, UNIT_NANOSECONDS).text);
    return overhead.build_cpu_ns;
}

static void print_overhead(const struct profile *profile, const struct options *options, FILE *out)
{
    uint64_t overhead = profile_overhead_ns(profile);
    bool is_included = profile->time == METRIC_RAW_TIME && profile->time_basis != TIME_CPU;
    char of_work[sizeof(struct short_text) + sizeof " and  of its work"] = "";

    if (overhead_weight(profile) != OVERHEAD_SLIGHT &&
        overhead_share_of_work(profile) > overhead_share(profile) + NOTABLE_DIFFERENCE)
        sprintf(of_work, " and %s of its work", human_share(overhead_share_of_work(profile)).text);
    if (overhead)
        text_sentence(out, options, "Overhead: %s, %s of the run%s, %s",
                      human(overhead, metric_unit(profile, METRIC_TIME)).text,
                      human_share(overhead_share(profile)).text, of_work,
                      profile->time_basis == TIME_TICKS ? "as kProfiler2 measured it"
                      : is_included                     ? "included in these raw times"
                                                        : "subtracted from these times");
}

static void print_advice(const struct profile *profile, const struct options *options, FILE *out)
{
    char **advice = summary_advice(profile);

    for (char **line = advice; *line; line++) {
        if (**line != ' ') {
            text_paragraph(out, options, *line);
        } else { /* a command must stay on one line, to be copied */
            text_print(out, *line);
            fputc('\n', out);
        }
    }
    summary_warnings_free(advice);
}

__attribute__((format(printf, 2, 3))) static void add_part(char **line, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *part = format_list(format, arguments);
    va_end(arguments);
    list_append(line, ", ", part);
    free(part);
}

static bool all_finished(const struct profile *profile)
{
    for (uint32_t i = 0; i < profile->process_count; i++)
        if (profile->processes[i].state != PROCESS_FINISHED)
            return false;
    return true;
}

static void add_state(char **line, const struct profile *profile)
{
    uint32_t stopped = count_processes_with(profile, PROCESS_STOPPED);

    if (count_processes_with(profile, PROCESS_ONLY_SAMPLED) == profile->process_count)
        add_part(line, "sampled only (not instrumented)");
    else
        add_part(line, "mode %s", profile_mode_name(profile));
    if (!profile->partial &&
        count_processes_flagged(profile, KPRF_PROCESS_WINDOW) == profile->process_count)
        add_part(line, "a window");
    else if (profile->partial || !profile_is_complete(profile))
        add_part(line, profile->partial || all_finished(profile) ? "partial" : "not finished");
    if (stopped && stopped == profile->process_count)
        add_part(line, "recording stopped");
    else if (stopped)
        add_part(line, "recording stopped in %u", stopped);
}

/* The waits of a program that was only sampled would pass for all its calls. */
bool summary_counts_calls(const struct profile *profile)
{
    for (uint32_t id = 0; id < profile->function_count; id++)
        if (profile->functions[id].flags & FUNCTION_IMPORTED)
            return true;
    return count_processes_with(profile, PROCESS_ONLY_SAMPLED) < profile->process_count;
}

char *summary_line(const struct profile *profile)
{
    static const char *const bases[] = {
        [TIME_WALL] = "wall time", [TIME_CPU] = "CPU time (sampled)", [TIME_TICKS] = "ticks"};
    uint64_t calls = profile->metrics[METRIC_CALLS].sum, threads = profile_thread_count(profile);
    struct short_text sum =
        human(profile->metrics[profile->time].sum, metric_unit(profile, METRIC_TIME));
    uint64_t waiting = minus(profile->waiting_ns, profile->preempted_ns);
    /* With no instrumented code, all that is not waiting comes from samples of CPU time. */
    bool is_sampled =
        profile->time_basis == TIME_WALL &&
        count_processes_with(profile, PROCESS_ONLY_SAMPLED) == profile->process_count &&
        !summary_counts_calls(profile);
    bool is_summed = profile->time_basis == TIME_WALL && threads > 1 && !is_sampled;
    char *line = NULL;

    if (profile_elapsed_ns(profile))
        add_part(&line, "%s elapsed", human(profile_elapsed_ns(profile), UNIT_NANOSECONDS).text);
    if (is_sampled)
        add_part(&line, "%s %s", human(profile_work_ns(profile), UNIT_NANOSECONDS).text,
                 bases[TIME_CPU]);
    else if (is_summed)
        add_part(&line, "%s summed over %s threads", sum.text, human(threads, UNIT_COUNT).text);
    else
        add_part(&line, "%s %s", sum.text, bases[profile->time_basis]);
    if (waiting)
        add_part(&line, "%s %swaiting", human(waiting, UNIT_NANOSECONDS).text,
                 is_sampled ? "" : "of it ");
    if (profile->preempted_ns)
        add_part(&line, "%s %spre-empted", human(profile->preempted_ns, UNIT_NANOSECONDS).text,
                 waiting || is_sampled ? "" : "of it ");
    if (summary_counts_calls(profile))
        add_part(&line, "%s call%s", human(calls, UNIT_COUNT).text, plural(calls));
    if (!is_summed)
        add_part(&line, "%s thread%s", human(threads, UNIT_COUNT).text, plural(threads));
    add_state(&line, profile);
    return line;
}

static void print_deadlocks(const struct profile *profile, const struct options *options, FILE *out)
{
    char **deadlocks = summary_deadlocks(profile);

    for (char **deadlock = deadlocks; *deadlock; deadlock++) {
        fputs(style_code(options, STYLE_RED), out);
        text_paragraph(out, options, *deadlock);
        fputs(style_code(options, STYLE_PLAIN), out);
    }
    summary_warnings_free(deadlocks);
}

void summary_heading(const struct profile *profile, const struct options *options, FILE *out)
{
    char *line = summary_line(profile);

    print_title(profile, options, out);
    text_paragraph(out, options, line);
    if (!print_overhead_of_commands(profile, options, out))
        print_overhead(profile, options, out);
    print_deadlocks(profile, options, out);
    if (overhead_weight(profile) == OVERHEAD_DOMINANT) {
        fputs(style_code(options, STYLE_YELLOW), out);
        print_advice(profile, options, out);
        fputs(style_code(options, STYLE_PLAIN), out);
    }
    fputc('\n', out);
    free(line);
}

static void print_stack(const struct profile *profile, const struct options *options, FILE *out,
                        const struct thread *thread, const struct block *block)
{
    char *stack = stack_text(profile, options, thread->stack, thread->stack_depth);
    char *object = block_text(profile, options, block);
    char *sighting = sighting_text(profile, options, block);

    text_sentence(out, options, "  thread %d %s: %s", thread->tid, thread->name, stack);
    if (object)
        text_sentence(out, options, "    waits for %s", object);
    if (sighting)
        text_sentence(out, options, "    last sampled in %s", sighting);
    free(sighting);
    free(object);
    free(stack);
}

/* Other views show only a few, and only where the run was cut short. Stuck threads come first. */
static void print_stacks(const struct profile *profile, const struct options *options, FILE *out)
{
    struct block *blocks = find_blocks(profile);
    bool shows_all = options->view.all_stacks;
    uint32_t count = 0;

    for (int wants_stuck = 1; wants_stuck >= 0; wants_stuck--) {
        for (uint32_t i = 0; i < profile->thread_count; i++) {
            const struct thread *thread = &profile->threads[i];
            bool is_cut_short = profile->processes[thread->process].state == PROCESS_KILLED;
            if (!thread->stack_depth || blocks[i].is_stuck != wants_stuck ||
                !(shows_all || is_cut_short || blocks[i].is_deadlocked))
                continue;
            if (!count)
                fputs("\nOpen stacks:\n", out);
            if (++count <= MOST_STACKS || shows_all)
                print_stack(profile, options, out, thread, &blocks[i]);
        }
    }
    if (count > MOST_STACKS && !shows_all)
        text_sentence(out, options, "  and %u more; `kprf-report threads` shows all.",
                      count - MOST_STACKS);
    free(blocks);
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

void summary_notes(const struct profile *profile, const struct options *options, FILE *out)
{
    bool is_text = options->format == FORMAT_TEXT;
    char **warnings = is_text ? summary_cautions(profile) : summary_warnings(profile);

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
        bool is_empty = !profile->function_count && !options->view.needs_no_functions;
        if (is_empty || overhead_weight(profile) == OVERHEAD_HEAVY) {
            fputs(is_empty && !*warnings && options->view.statistics ? "" : "\n", out);
            print_advice(profile, options, out);
        }
    }
    summary_warnings_free(warnings);
}
