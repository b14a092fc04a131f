/* Small questions put to a finished profile. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/problem.h"
#include "kprf_format/remote.h"
#include "model/model.h"

bool function_has(const struct profile *profile, enum metric metric, uint32_t id)
{
    if (!profile->metrics[metric].recorded)
        return false;
    if (!(profile->functions[id].flags & FUNCTION_UNINSTRUMENTED))
        return true;
    if (metric == METRIC_TIME || metric == METRIC_RAW_TIME)
        return profile->time_basis == TIME_CPU || function_total(profile, METRIC_RAW_TIME, id);
    return metric != METRIC_CALLS && metric < METRIC_FIRST_EVENT;
}

uint64_t alloc_site_value(const struct alloc_site *site, enum metric metric)
{
    switch (metric) {
    case METRIC_ALLOC_COUNT:
        return alloc_site_blocks(site);
    case METRIC_ALLOC_BYTES:
        return site->bytes;
    case METRIC_PEAK_BYTES:
        return site->peak_bytes;
    case METRIC_LEAKED_BYTES:
        return site->leaked_bytes;
    default:
        return 0;
    }
}

bool profile_has_sampled_times(const struct profile *profile)
{
    for (uint32_t id = 0; id < profile->function_count; id++) {
        uint32_t flags = profile->functions[id].flags;
        if (flags & FUNCTION_COUNTED ||
            (flags & FUNCTION_UNINSTRUMENTED && !(flags & (FUNCTION_WAIT | FUNCTION_IMPORTED)) &&
             function_has(profile, METRIC_TIME, id)))
            return true;
    }
    return profile->time_basis == TIME_CPU;
}

uint64_t function_mean(const struct profile *profile, uint32_t id, bool self)
{
    uint64_t calls = function_self(profile, METRIC_CALLS, id);
    uint64_t time = self ? function_self(profile, profile->time, id)
                         : plus(function_total(profile, profile->time, id),
                                profile->functions[id].recursive_ns);

    /* Below a cut, the time of calls within calls is not kept. */
    if (!self && profile->losses.contexts && profile->functions[id].recursive_ns)
        return NOT_MEASURED;
    return calls ? time / calls : NOT_MEASURED;
}

const char *metric_name(const struct profile *profile, enum metric metric)
{
    static const char *const names[METRIC_FIRST_EVENT] = {
        [METRIC_CALLS] = "calls",
        [METRIC_TIME] = "time",
        [METRIC_RAW_TIME] = "time",
        [METRIC_CPU] = "cpu",
        [METRIC_ALLOC_COUNT] = "alloc_count",
        [METRIC_ALLOC_BYTES] = "alloc_bytes",
        [METRIC_PEAK_BYTES] = "peak_bytes",
        [METRIC_LEAKED_BYTES] = "leaked_bytes",
    };

    return metric < METRIC_FIRST_EVENT ? names[metric]
                                       : profile->events[metric - METRIC_FIRST_EVENT].name;
}

enum unit metric_unit(const struct profile *profile, enum metric metric)
{
    switch (metric) {
    case METRIC_TIME:
    case METRIC_RAW_TIME:
        return profile->time_basis == TIME_TICKS ? UNIT_TICKS : UNIT_NANOSECONDS;
    case METRIC_CPU:
        return UNIT_NANOSECONDS;
    case METRIC_ALLOC_BYTES:
    case METRIC_PEAK_BYTES:
    case METRIC_LEAKED_BYTES:
        return UNIT_BYTES;
    default:
        return UNIT_COUNT;
    }
}

bool metric_is_shown(const struct profile *profile, enum metric metric)
{
    if (metric == METRIC_TIME || metric == METRIC_RAW_TIME)
        return metric == profile->time;
    if (metric == METRIC_CPU && profile->time_basis == TIME_CPU)
        return false;
    return profile->metrics[metric].recorded;
}

bool metric_is_estimated(const struct profile *profile, enum metric metric)
{
    if (metric >= METRIC_FIRST_EVENT)
        return profile->events[metric - METRIC_FIRST_EVENT].scaled;
    for (uint32_t i = 0; metric >= METRIC_ALLOC_COUNT && i < profile->alloc_kind_count; i++)
        if (profile->alloc_kinds[i].interval > 1)
            return true;
    return false;
}

bool metric_find(const struct profile *profile, const char *name, enum metric *metric)
{
    char *known = NULL;

    *metric = profile->time;
    if (!name || strcmp(name, "time") == 0)
        return true;
    for (enum metric each = 0; each < METRIC_COUNT; each++)
        if (profile->metrics[each].recorded && strcmp(name, metric_name(profile, each)) == 0) {
            *metric = each;
            return true;
        }
    for (enum metric each = 0; each < METRIC_COUNT; each++)
        if (metric_is_shown(profile, each))
            list_append(&known, ", ", metric_name(profile, each));
    complain("this profile has no metric '%s'; it has: %s", name, known);
    free(known);
    return false;
}

const char *module_name(const struct profile *profile, uint32_t module)
{
    return module == NO_ID ? NULL : basename(profile->modules[module].path);
}

const char *segment_permissions(const struct segment *segment)
{
    static const char *const texts[] = {"---", "--x", "-w-", "-wx", "r--", "r-x", "rw-", "rwx"};

    return texts[segment->permissions % LENGTH(texts)];
}

bool process_is_complete(const struct process *process)
{
    return process->state == PROCESS_FINISHED &&
           !(process->flags & (KPRF_PROCESS_CUT_SHORT | KPRF_PROCESS_CHILD_LOST));
}

bool profile_is_complete(const struct profile *profile)
{
    for (uint32_t i = 0; i < profile->process_count; i++)
        if (!process_is_complete(&profile->processes[i]))
            return false;
    return true;
}

/* A thread is in each window of its process, and counts once. */
uint64_t profile_thread_count(const struct profile *profile)
{
    struct lookup seen = {0};
    uint64_t count = 0;

    for (uint32_t i = 0; i < profile->thread_count; i++) {
        const struct thread *thread = &profile->threads[i];
        const struct process *process = &profile->processes[thread->process];
        const uint64_t key[] = {process->run_id, (uint64_t)process->pid, (uint64_t)thread->tid};
        if (!(process->flags & KPRF_PROCESS_WINDOW) ||
            lookup_add(&seen, key, sizeof key, thread->process) == thread->process)
            count += thread->thread_count;
    }
    lookup_clear(&seen);
    return count;
}

uint64_t profile_overhead_ns(const struct profile *profile)
{
    uint64_t overhead = 0;

    for (uint32_t i = 0; i < profile->thread_count; i++)
        overhead = plus(overhead, profile->threads[i].overhead_ns);
    return overhead;
}

uint64_t profile_work_ns(const struct profile *profile)
{
    return minus(profile->metrics[profile->time].sum, profile->waiting_ns);
}

static int compare_starts(const void *left, const void *right)
{
    return COMPARE(((const struct process *)left)->start_unix_ns,
                   ((const struct process *)right)->start_unix_ns);
}

const struct process *profile_first_process(const struct profile *profile)
{
    const struct process *first = profile->processes;

    for (uint32_t i = 1; i < profile->process_count; i++)
        if (compare_starts(&profile->processes[i], first) < 0)
            first = &profile->processes[i];
    return first;
}

uint64_t profile_elapsed_ns(const struct profile *profile)
{
    struct process *processes =
        copy_array(profile->processes, profile->process_count, sizeof *processes);
    uint64_t elapsed = 0, covered_until = 0;

    qsort(processes, profile->process_count, sizeof *processes, compare_starts);
    for (uint32_t i = 0; profile->time_basis != TIME_TICKS && i < profile->process_count; i++) {
        uint64_t end = plus(processes[i].start_unix_ns, processes[i].elapsed_ns);
        elapsed = plus(elapsed, minus(end, greatest(covered_until, processes[i].start_unix_ns)));
        covered_until = greatest(covered_until, end);
    }
    free(processes);
    return elapsed;
}

uint32_t count_processes_with(const struct profile *profile, uint32_t trait)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < profile->process_count; i++)
        count += (profile->processes[i].traits & trait) != 0;
    return count;
}

uint32_t count_processes_flagged(const struct profile *profile, uint32_t flag)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < profile->process_count; i++)
        count += (profile->processes[i].flags & flag) != 0;
    return count;
}

uint32_t count_processes_in(const struct profile *profile, enum kprf_mode mode)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < profile->process_count; i++)
        count += profile->processes[i].mode == mode;
    return count;
}

const char *mode_name(enum kprf_mode mode)
{
    static const char *const names[] = {[KPRF_MODE_EXACT] = "exact",
                                        [KPRF_MODE_AUTO] = "auto",
                                        [KPRF_MODE_COUNT] = "count",
                                        [KPRF_MODE_LIGHT] = "light"};

    return names[mode && mode < LENGTH(names) ? mode : KPRF_MODE_EXACT];
}

const char *profile_mode_name(const struct profile *profile)
{
    for (uint32_t i = 1; i < profile->process_count; i++)
        if (profile->processes[i].mode != profile->processes[0].mode)
            return "mixed";
    return mode_name(profile->process_count ? profile->processes[0].mode : KPRF_MODE_EXACT);
}

const char *time_basis_name(enum time_basis basis)
{
    return basis == TIME_CPU ? "cpu" : basis == TIME_TICKS ? "ticks" : "wall";
}

const char *process_state_name(enum process_state state)
{
    switch (state) {
    case PROCESS_FINISHED:
        return "finished";
    case PROCESS_RUNNING:
        return "running";
    case PROCESS_SNAPSHOT:
        return "snapshot";
    default:
        return "unfinished";
    }
}

const char *thread_state_name(enum kprf_thread_state state)
{
    return state == KPRF_THREAD_RUNNING     ? "running"
           : state == KPRF_THREAD_SUSPENDED ? "suspended"
                                            : "ended";
}

const char *clock_name(enum kprf_clock clock)
{
    static const char *const names[] = {[KPRF_CLOCK_TSC] = "tsc",
                                        [KPRF_CLOCK_CNTVCT] = "cntvct",
                                        [KPRF_CLOCK_MONOTONIC] = "monotonic"};

    return clock < LENGTH(names) ? names[clock] : NULL;
}

const char *event_source_name(enum kprf_event_source source)
{
    static const char *const names[] = {[KPRF_EVENT_PERF] = "perf",
                                        [KPRF_EVENT_PERF_USER_ONLY] = "perf, user code only",
                                        [KPRF_EVENT_RUSAGE] = "getrusage"};

    return source < LENGTH(names) ? names[source] : NULL;
}

const char *statistic_type_name(enum kprf_stat_type type)
{
    static const char *const names[] = {[KPRF_STAT_TYPE_COUNTER] = "counter",
                                        [KPRF_STAT_TYPE_GAUGE] = "gauge",
                                        [KPRF_STAT_TYPE_BYTES] = "bytes",
                                        [KPRF_STAT_TYPE_NANOSECONDS] = "time"};

    return type < LENGTH(names) ? names[type] : NULL;
}
