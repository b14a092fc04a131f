/* Threads, their open stacks and their totals. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "load/proc.h"
#include "load/recording/overhead.h"
#include "load/recording/recording.h"

#define FOLDED_NAME "(other threads)"

/* Such a file keeps the figures that its own release gave, and does not mark the names of kprf.h.
 */
static bool is_of_first_release(const struct recording *recording)
{
    struct cursor at = records_of(&recording->records, KPRF_SECTION_FUNCTIONS);

    return cursor_next(&at) && at.section->record_size <= offsetof(struct kprf_function, flags);
}

static uint32_t add_thread(struct profile *profile, const char *name, int32_t tid)
{
    return profile_add_thread(profile, &(struct thread){.name = name,
                                                        .tree = profile->thread_count,
                                                        .tid = tid,
                                                        .state = KPRF_THREAD_ENDED,
                                                        .running_ns = NOT_MEASURED,
                                                        .blocked_ns = NOT_MEASURED,
                                                        .preempted_ns = NOT_MEASURED});
}

static void add_figures(struct recording *recording, struct thread *thread,
                        const struct kprf_thread *record)
{
    uint64_t sleep = record->sleep_ticks;
    bool folded = record->flags & KPRF_THREAD_FOLDED;

    if (record->state == KPRF_THREAD_SUSPENDED && record->suspended_tick)
        sleep = plus(sleep, minus(recording->end_tick, greatest(record->suspended_tick,
                                                                recording->process->reset_tick)));
    if (record->state == KPRF_THREAD_RUNNING || record->state == KPRF_THREAD_SUSPENDED)
        thread->state = record->state;
    thread->thread_count += folded ? record->thread_count : 1;
    thread->sleep_ns = plus(thread->sleep_ns, ns_of(recording, sleep));
    thread->max_depth = greatest(thread->max_depth, least(record->max_depth, NUMBER_MAX));
    thread->max_stack_bytes =
        greatest(thread->max_stack_bytes, least(record->max_stack_bytes, NUMBER_MAX));
    thread->overflows = plus(thread->overflows, record->overflows);
    thread->unwinds = plus(thread->unwinds, record->unwinds);
    thread->stack_switches = plus(thread->stack_switches, record->stack_switches);
    recording->profile->losses.calls = plus(recording->profile->losses.calls, record->overflows);
}

/* The birth tells the writer from a process of another host or namespace with the same pid. */
static bool runs_here(const struct recording *recording)
{
    struct proc_status status;

    return recording->records.image->live && proc_read(recording->process->pid, &status) &&
           status.birth == recording->process->birth;
}

/* A name that was written to /proc passes no function that the runtime could wrap. */
static void read_current_name(int32_t pid, int32_t tid, char name[KPRF_THREAD_NAME_SIZE])
{
    char *path = format_text("/proc/%d/task/%d/comm", pid, tid);
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(name, 1, KPRF_THREAD_NAME_SIZE, file) : 0;

    if (length)
        name[length - 1] = '\0';
    if (file)
        fclose(file);
    free(path);
}

void read_threads(struct recording *recording)
{
    struct profile *profile = recording->profile;
    struct records *records = &recording->records;
    uint32_t folded = NO_ID;
    bool is_here = runs_here(recording);

    recording->trees = allocate(records->sets[KPRF_SECTION_THREADS].count, sizeof(uint32_t));
    for (struct cursor at = records_of(records, KPRF_SECTION_THREADS); cursor_next(&at);) {
        const struct kprf_thread *record = at.record;
        char name[KPRF_THREAD_NAME_SIZE + 1] = {0};
        memcpy(name, record->name, KPRF_THREAD_NAME_SIZE);
        if (is_here && record->state != KPRF_THREAD_ENDED && !(record->flags & KPRF_THREAD_NAMED) &&
            !is_of_first_release(recording))
            read_current_name(recording->process->pid, record->tid, name);
        if (record->flags & KPRF_THREAD_FOLDED && folded == NO_ID)
            folded = add_thread(profile, FOLDED_NAME, 0);
        uint32_t id =
            record->flags & KPRF_THREAD_FOLDED ? folded : add_thread(profile, name, record->tid);
        recording->trees[at.index] = id;
        add_figures(recording, &profile->threads[id], record);
    }
    recording->stranger_tree = folded;
}

uint32_t tree_of_thread(struct recording *recording, kprf_ref thread)
{
    uint32_t index = records_index_of(&recording->records, KPRF_SECTION_THREADS, thread);

    if (index != NO_ID)
        return recording->trees[index];
    if (recording->stranger_tree == NO_ID)
        recording->stranger_tree = add_thread(recording->profile, FOLDED_NAME, 0);
    return recording->stranger_tree;
}

static void read_stack(struct recording *recording, struct thread *thread,
                       const struct kprf_thread *record)
{
    const struct context *contexts = recording->profile->contexts;
    struct place current = place_of(recording, record->current);
    bool is_cut = current.context == NO_ID && current.function != NO_ID;
    struct place innermost = is_cut ? place_of(recording, record->cut_anchor) : current;
    uint32_t depth = is_cut ? 2 : 0;

    if (current.tree != thread->tree || (innermost.tree != NO_ID && innermost.tree != thread->tree))
        return;
    for (uint32_t id = innermost.context; id != NO_ID; id = contexts[id].parent)
        depth++;
    thread->stack = reallocate(thread->stack, depth, sizeof *thread->stack);
    thread->stack_depth = depth;
    if (is_cut) {
        thread->stack[--depth] = current.function;
        thread->stack[--depth] = NO_ID;
    }
    for (uint32_t id = innermost.context; id != NO_ID; id = contexts[id].parent)
        thread->stack[--depth] = contexts[id].function;
}

void read_stacks(struct recording *recording)
{
    for (struct cursor at = records_of(&recording->records, KPRF_SECTION_THREADS);
         cursor_next(&at);) {
        const struct kprf_thread *record = at.record;
        struct thread *thread = &recording->profile->threads[recording->trees[at.index]];
        if (record->state != KPRF_THREAD_ENDED && !thread->stack_depth)
            read_stack(recording, thread, record);
    }
}

void total_threads(struct recording *recording)
{
    struct profile *profile = recording->profile;

    if (profile->time_basis == TIME_WALL && recording->process->mode != KPRF_MODE_LIGHT &&
        !is_of_first_release(recording))
        subtract_sampled_overhead(profile);
    for (uint32_t id = 0; id < profile->context_count; id++) {
        struct thread *thread = &profile->threads[profile->contexts[id].tree];
        thread->calls = plus(thread->calls, context_self(profile, METRIC_CALLS, id));
        thread->total_ns = plus(thread->total_ns, context_self(profile, METRIC_TIME, id));
        thread->raw_total_ns =
            plus(thread->raw_total_ns, context_self(profile, METRIC_RAW_TIME, id));
        thread->cpu_ns = plus(thread->cpu_ns, context_self(profile, METRIC_CPU, id));
    }
    for (uint32_t i = 0; i < profile->loose_value_count; i++) {
        const struct loose_value *value = &profile->loose_values[i];
        struct thread *thread = &profile->threads[value->tree];
        if (value->metric == METRIC_CALLS)
            thread->calls = changed(thread->calls, value->self);
    }
    /* With no instrumented frame around them, only samples see the whole cost of wrappers. */
    bool is_only_sampled = profile->processes[0].traits & PROCESS_ONLY_SAMPLED;
    for (uint32_t i = 0; profile->time_basis == TIME_WALL && i < profile->thread_count; i++) {
        struct thread *thread = &profile->threads[i];
        thread->overhead_ns = greatest(minus(thread->raw_total_ns, thread->total_ns),
                                       is_only_sampled ? thread->overhead_ns : 0);
    }
}
