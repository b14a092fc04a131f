#include "print/statistics.h"

#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "load/proc.h"

enum built_in {
    THREADS,
    THREADS_RUNNING,
    THREADS_WAITING,
    THREADS_ENDED,
    USER_TIME,
    SYSTEM_TIME,
    RESIDENT,
    PEAK_RESIDENT,
    CALLS,
    HEAP_ALLOCATIONS,
    HEAP_ALLOCATED,
    HEAP_LIVE,
    HEAP_PEAK,
    BUILT_INS,
};

#define BUILT_IN(key, kind, rises, help)                                                        \
    {                                                                                           \
        .name = (key), .type = KPRF_STAT_TYPE_##kind, .only_rises = (rises), .meaning = (help), \
        .id = NO_ID                                                                             \
    }

static const struct figure built_ins[BUILT_INS] = {
    [THREADS] = BUILT_IN("threads", GAUGE, false, "Threads: running, waiting and ended"),
    [THREADS_RUNNING] = BUILT_IN("threads_running", GAUGE, false, "Threads on a CPU, or ready"),
    [THREADS_WAITING] = BUILT_IN("threads_waiting", GAUGE, false, "Threads asleep or blocked"),
    [THREADS_ENDED] = BUILT_IN("threads_ended", COUNTER, true, "Profiled threads that have ended"),
    [USER_TIME] = BUILT_IN("user_time", NANOSECONDS, true, "CPU time in the program"),
    [SYSTEM_TIME] = BUILT_IN("system_time", NANOSECONDS, true, "CPU time in the kernel"),
    [RESIDENT] = BUILT_IN("resident_memory", BYTES, false, "Resident memory now"),
    [PEAK_RESIDENT] = BUILT_IN("peak_resident_memory", BYTES, false, "Resident memory at most"),
    [CALLS] = BUILT_IN("calls", COUNTER, true, "Calls recorded"),
    [HEAP_ALLOCATIONS] = BUILT_IN("heap_allocations", COUNTER, true, "Heap blocks allocated"),
    [HEAP_ALLOCATED] = BUILT_IN("heap_allocated", BYTES, true, "Heap memory allocated in all"),
    [HEAP_LIVE] = BUILT_IN("heap_live", BYTES, false, "Heap memory not freed"),
    [HEAP_PEAK] = BUILT_IN("heap_peak", BYTES, false, "Heap memory in use at most"),
};

struct thread_counts {
    uint64_t running, suspended, ended, calls;
};

struct collection {
    struct figure built_ins[BUILT_INS];
    bool measured[BUILT_INS];
};

static void add_value(struct figure *figure, int64_t value)
{
    if (!figure->process_count || value < figure->min)
        figure->min = value;
    if (!figure->process_count || value > figure->max)
        figure->max = value;
    figure->value = plus_signed(figure->value, value);
    figure->process_count++;
}

static void add(struct collection *collection, enum built_in which, uint64_t value)
{
    add_value(&collection->built_ins[which], (int64_t)least(value, NUMBER_MAX));
    collection->measured[which] = true;
}

static struct thread_counts *count_threads(const struct profile *profile)
{
    struct thread_counts *all = allocate(profile->process_count, sizeof *all);

    for (uint32_t i = 0; i < profile->thread_count; i++) {
        const struct thread *thread = &profile->threads[i];
        struct thread_counts *counts = &all[thread->process];
        /* Folded threads used the record in turn, so all but the last have ended. */
        counts->ended += minus(thread->thread_count, thread->state != KPRF_THREAD_ENDED);
        counts->running += thread->state == KPRF_THREAD_RUNNING;
        counts->suspended += thread->state == KPRF_THREAD_SUSPENDED;
        counts->calls = plus(counts->calls, thread->calls);
    }
    return all;
}

static void add_threads(struct collection *collection, uint64_t running, uint64_t waiting,
                        uint64_t ended)
{
    add(collection, THREADS, running + waiting + ended);
    add(collection, THREADS_RUNNING, running);
    add(collection, THREADS_WAITING, waiting);
    add(collection, THREADS_ENDED, ended);
}

/* The birth tells the process from a later one, or one on another host, with the same pid. */
static bool is_alive_as(const struct process *process, int32_t pid, struct proc_status *status)
{
    return pid > 0 && proc_read(pid, status) && status->living_thread &&
           status->own_pid == process->pid && status->birth == process->birth;
}

static void add_process(struct collection *collection, const struct process *process, int32_t pid,
                        const struct thread_counts *threads)
{
    struct proc_status now;

    add(collection, CALLS, threads->calls);
    if (is_alive_as(process, pid, &now) ||
        (process->state == PROCESS_RUNNING && is_alive_as(process, process->pid, &now))) {
        add_threads(collection, now.running_threads, now.waiting_threads, threads->ended);
        add(collection, USER_TIME, now.user_ns);
        add(collection, SYSTEM_TIME, now.system_ns);
        add(collection, RESIDENT, now.resident_bytes);
        add(collection, PEAK_RESIDENT, now.peak_resident_bytes);
        return;
    }
    if (process->state == PROCESS_FINISHED || process->state == PROCESS_KILLED)
        add_threads(collection, 0, 0, threads->running + threads->suspended + threads->ended);
    else
        add_threads(collection, threads->running, threads->suspended, threads->ended);
    if (process->flags & KPRF_PROCESS_HAS_USAGE) {
        add(collection, USER_TIME, process->usage.user_ns);
        add(collection, SYSTEM_TIME, process->usage.system_ns);
        if (process->usage.max_resident_bytes)
            add(collection, PEAK_RESIDENT, process->usage.max_resident_bytes);
    }
}

/* Pools are left out: their memory is usually part of the heap's already. */
static void add_heap(struct collection *collection, const struct profile *profile, uint32_t kind)
{
    const struct alloc_kind *heap = &profile->alloc_kinds[kind];
    uint64_t blocks = 0, bytes = 0;

    for (uint32_t i = 0; i < profile->alloc_site_count; i++)
        if (profile->alloc_sites[i].kind == kind) {
            blocks = plus(blocks, alloc_site_blocks(&profile->alloc_sites[i]));
            bytes = plus(bytes, profile->alloc_sites[i].bytes);
        }
    add(collection, HEAP_ALLOCATIONS, blocks);
    add(collection, HEAP_ALLOCATED, bytes);
    add(collection, HEAP_LIVE, heap->live_bytes);
    add(collection, HEAP_PEAK, heap->peak_bytes);
    for (enum built_in which = HEAP_ALLOCATIONS; which <= HEAP_PEAK; which++) {
        collection->built_ins[which].estimated |= heap->interval > 1;
        collection->built_ins[which].process_count = profile->process_count == 1;
    }
}

static void append_built_ins(struct figures *figures, const struct profile *profile, int32_t pid)
{
    struct collection collection = {0};
    struct thread_counts *threads = count_threads(profile);

    memcpy(collection.built_ins, built_ins, sizeof built_ins);
    for (enum built_in which = CALLS; which <= HEAP_PEAK; which++)
        collection.built_ins[which].is_cleared_by_reset = true;
    for (uint32_t i = 0; i < profile->process_count; i++)
        add_process(&collection, &profile->processes[i], pid, &threads[i]);
    free(threads);
    for (uint32_t i = 0; i < profile->alloc_kind_count; i++)
        if (profile->alloc_kinds[i].source == KPRF_ALLOC_MALLOC) {
            add_heap(&collection, profile, i);
            break;
        }
    for (size_t i = 0; i < BUILT_INS; i++)
        if (collection.measured[i])
            APPEND(figures->items, figures->count, collection.built_ins[i]);
}

struct figures figures_of(const struct profile *profile, int32_t pid)
{
    struct figures figures = {0};
    struct lookup known = {0};

    append_built_ins(&figures, profile, pid);
    for (uint32_t i = 0; i < profile->statistic_count; i++) {
        const struct statistic *own = &profile->statistics[i];
        const uint64_t key[] = {(uintptr_t)own->name, own->type}; /* equal texts share an address */
        uint32_t id = lookup_add(&known, key, sizeof key, figures.count);
        if (id >= figures.count) {
            id = figures.count;
            APPEND(figures.items, figures.count,
                   (struct figure){.name = own->name,
                                   .type = own->type,
                                   .id = own->id,
                                   .only_rises = own->type == KPRF_STAT_TYPE_COUNTER});
        }
        add_value(&figures.items[id], own->value);
    }
    lookup_clear(&known);
    return figures;
}

enum unit figure_unit(const struct figure *figure)
{
    if (figure->type == KPRF_STAT_TYPE_BYTES)
        return UNIT_BYTES;
    return figure->type == KPRF_STAT_TYPE_NANOSECONDS ? UNIT_NANOSECONDS : UNIT_COUNT;
}

struct short_text figure_text(const struct figure *figure, int64_t value)
{
    enum unit unit = figure_unit(figure);
    struct short_text result;

    snprintf(result.text, sizeof result.text, "%s%s%.32s", figure->estimated ? "~" : "",
             value < 0 ? "-" : "",
             human(value < 0 ? -(uint64_t)value : (uint64_t)value, unit).text);
    return result;
}
