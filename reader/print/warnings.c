/* All that a reader must know to trust a profile's numbers. */
#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "kprf_format/notices.h"
#include "kprf_format/remote.h"
#include "print/hangs.h"
#include "print/left_alone.h"
#include "print/summary.h"

#define ENOUGH_SAMPLES 100
#define MOST_UNMATCHED 5
#define MOST_DEADLOCKS 8
#define NOTABLE_HELPERS_NS 250000000

struct warnings {
    char **items;
    size_t count;
};

__attribute__((format(printf, 2, 3))) static void add(struct warnings *warnings, const char *format,
                                                      ...)
{
    va_list arguments;

    va_start(arguments, format);
    APPEND(warnings->items, warnings->count, format_list(format, arguments));
    va_end(arguments);
}

static void add_state(struct warnings *warnings, const struct profile *profile,
                      enum process_state state, const char *one, const char *some, const char *rest)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < profile->process_count; i++)
        count += profile->processes[i].state == state;
    if (count && profile->process_count == 1)
        add(warnings, "%s%s", one, rest);
    else if (count)
        add(warnings, "%u of %u processes %s%s", count, profile->process_count, some, rest);
}

static void add_states(struct warnings *warnings, const struct profile *profile)
{
    if (count_processes_flagged(profile, KPRF_PROCESS_WINDOW) == profile->process_count) {
        add(warnings, "This is a window on a running process. Most minima and maxima come from the "
                      "histogram, to within 7%%; those of self times are only bounds.");
        return;
    }
    add_state(warnings, profile, PROCESS_KILLED, "The run did not finish", "did not finish",
              count_processes_flagged(profile, KPRF_PROCESS_CUT_SHORT)
                  ? ", or could not write that it did."
                  : " (a signal, or an exit that kprf could not see). The counts are all there, "
                    "and open calls count up to the last moment known.");
    add_state(
        warnings, profile, PROCESS_RUNNING, "The process is still running", "still ran",
        "; open calls count up to the moment of reading. `kprf window` reports a part of a run.");
    add_state(warnings, profile, PROCESS_SNAPSHOT, "This is a snapshot", "came as a snapshot",
              ", taken while the program ran; open calls count up to that moment.");
}

/* A finished program that stopped its recording did so on purpose, and the heading says it. */
static void add_stopped(struct warnings *warnings, const struct profile *profile)
{
    for (uint32_t i = 0; i < profile->process_count; i++) {
        const struct process *process = &profile->processes[i];
        if (process->state == PROCESS_RUNNING && process->traits & PROCESS_STOPPED) {
            add(warnings,
                "Recording is stopped, so these figures stand still. `kprf start %d` resumes it.",
                process->pid);
            return;
        }
    }
}

static uint32_t first_with_identity(struct lookup *seen, const struct process *process, uint32_t id)
{
    const uint64_t key[] = {(uint32_t)process->pid, process->start_unix_ns,
                            (uintptr_t)process->host};

    return lookup_add(seen, key, sizeof key, id);
}

/* A directory often holds a process's snapshots beside its final profile. */
static void add_overlap(struct warnings *warnings, const struct profile *profile)
{
    const struct process *processes = profile->processes;
    struct lookup seen = {0};

    for (uint32_t id = 0; id < profile->process_count; id++) {
        uint32_t first = first_with_identity(&seen, &processes[id], id);
        if (first != id && (processes[first].state == PROCESS_SNAPSHOT ||
                            processes[id].state == PROCESS_SNAPSHOT)) {
            add(warnings, "%s and %s are of the same process, so what both recorded counts twice.",
                processes[first].input, processes[id].input);
            break;
        }
    }
    lookup_clear(&seen);
}

static void add_loss(struct warnings *warnings, uint64_t count, const char *thing, const char *fate)
{
    if (count)
        add(warnings, "%s %s%s %s", human(count, UNIT_COUNT).text, thing, plural(count), fate);
}

static void add_losses(struct warnings *warnings, const struct profile *profile)
{
    add_loss(warnings, profile->losses.calls, "call", "could not be recorded.");
    add_loss(warnings, profile->losses.contexts, "call",
             "had no room in the call tree, which is cut where it says so. Each function's calls "
             "and time include them; paths and callers do not.");
    if (profile->losses.contexts && profile->time_basis == TIME_CPU)
        add(warnings, "Below a cut, a function's total lacks the samples of its callees.");
    add_loss(warnings, profile->losses.samples, "sample", "had no room for an address.");
    add_loss(warnings, profile->losses.allocations, "allocation", "could not be recorded.");
}

static uint64_t count_samples(const struct profile *profile)
{
    uint64_t samples = 0;

    for (uint32_t i = 0; i < profile->thread_count; i++) {
        const struct thread *thread = &profile->threads[i];
        samples = plus(samples, scale(thread->cpu_ns, 1,
                                      profile->processes[thread->process].sample_period_ns));
    }
    return samples;
}

static void add_few_samples(struct warnings *warnings, const struct profile *profile)
{
    uint64_t samples = count_samples(profile);
    bool is_instrumented =
        count_processes_with(profile, PROCESS_ONLY_SAMPLED) < profile->process_count;

    if (!samples && !is_instrumented && profile->function_count)
        add(warnings, "The program used too little CPU time for a sample, so only its waits show. "
                      "Give it more work, or build it with `kprf cc` to count every call.");
    else if (samples < ENOUGH_SAMPLES && profile_has_sampled_times(profile))
        add(warnings, "The times%s rest on %s CPU sample%s, so they are rough. Run longer%s.",
            profile->time_basis == TIME_CPU ? "" : " marked ~", human(samples, UNIT_COUNT).text,
            plural(samples), is_instrumented ? ", or time every call with KPRF_MODE=exact" : "");
}

static void add_events(struct warnings *warnings, const struct profile *profile)
{
    for (uint32_t i = 0; i < profile->event_count; i++) {
        const struct event *event = &profile->events[i];
        const char *reason = event->reason ? event->reason : "no reason is known";
        if (event->source == KPRF_EVENT_UNAVAILABLE)
            add(warnings, "%s is n/a: %s", event->name, reason);
        else if (event->gaps)
            add(warnings, "%s was not counted in all threads: %s", event->name, reason);
        if (event->scaled && event->source != KPRF_EVENT_UNAVAILABLE)
            add(warnings,
                "%s was multiplexed with other events, so its counts are scaled estimates.",
                event->name);
    }
}

/* A stale file of names to leave out must not bury the report. */
static void add_own(struct warnings *warnings, const struct profile *profile)
{
    uint32_t unmatched = 0;

    for (uint32_t i = 0; i < profile->warning_count; i++)
        if (!left_alone_is_notice(profile->warnings[i]) &&
            (!strstr(profile->warnings[i], KPRF_NOTICE_UNMATCHED) || ++unmatched <= MOST_UNMATCHED))
            add(warnings, "%s", profile->warnings[i]);
    if (unmatched > MOST_UNMATCHED)
        add(warnings, "So it is with %u more of the patterns.", unmatched - MOST_UNMATCHED);
}

static void add_left_alone(struct warnings *warnings, const struct profile *profile)
{
    enum { MOST_NAMED = 3 };
    struct left_alone *list = left_alone_list(profile);
    uint32_t count = 0;

    while (list[count].name)
        count++;
    for (uint32_t i = 0; i < count && count <= MOST_NAMED; i++)
        add(warnings, "%s was left alone and has no count, as %s.", list[i].name, list[i].reason);
    if (count > MOST_NAMED)
        add(warnings,
            "%u functions were left alone and have no counts. `kprf report info` says why.", count);
    left_alone_free(list);
}

/* It is in no thread's time, but explains a long run. Several commands have it in their overhead.
 */
static void add_helpers(struct warnings *warnings, const struct profile *profile)
{
    uint64_t ns = 0;

    for (uint32_t i = 0; i < profile->bill_count; i++)
        ns = plus(ns, profile->bills[i].helpers_ns);
    if (ns >= NOTABLE_HELPERS_NS && !summary_overhead(profile).build_cpu_ns)
        add(warnings, "Besides its overhead, kprf took %s to read the program's code.",
            human(ns, UNIT_NANOSECONDS).text);
}

static void add_deadlocks(struct warnings *warnings, const struct profile *profile)
{
    struct block *blocks = find_blocks(profile);

    for (uint32_t id = 0; id < profile->thread_count && warnings->count < MOST_DEADLOCKS; id++) {
        char *text = deadlock_text(profile, blocks, id);
        if (text)
            APPEND(warnings->items, warnings->count, text);
    }
    free(blocks);
}

static void add_cautions(struct warnings *warnings, const struct profile *profile)
{
    add_states(warnings, profile);
    add_stopped(warnings, profile);
    add_overlap(warnings, profile);
    add_losses(warnings, profile);
    add_own(warnings, profile);
    add_left_alone(warnings, profile);
    add_helpers(warnings, profile);
    add_few_samples(warnings, profile);
    add_events(warnings, profile);
}

static char **collect(const struct profile *profile, bool wants_deadlocks, bool wants_cautions)
{
    struct warnings warnings = {0};

    if (wants_deadlocks)
        add_deadlocks(&warnings, profile);
    if (wants_cautions)
        add_cautions(&warnings, profile);
    APPEND(warnings.items, warnings.count, NULL);
    return warnings.items;
}

char **summary_warnings(const struct profile *profile)
{
    return collect(profile, true, true);
}

char **summary_deadlocks(const struct profile *profile)
{
    return collect(profile, true, false);
}

char **summary_cautions(const struct profile *profile)
{
    return collect(profile, false, true);
}

void summary_warnings_free(char **warnings)
{
    for (char **warning = warnings; *warning; warning++)
        free(*warning);
    free(warnings);
}
