#include "features/samples.h"

#include <errno.h>

#include "base/clock.h"
#include "base/config.h"
#include "base/heap.h"
#include "base/lock.h"
#include "base/message.h"
#include "code/modules.h"
#include "features/allocs.h"
#include "record/lanes.h"
#include "threads/threads.h"

#define SHARE_OF_CAP 8
#define MAX_PROBES 32

static struct {
    struct kprf_section *section;
    uint32_t capacity;
    uint32_t *index; /* a hash table of record numbers, plus one */
    size_t index_size;
    bool is_prepared, is_empty;
} table;

/* Without a table, samples still reach their contexts, and only their addresses are lost. */
static void create_table(void)
{
    const struct pool shape = {.kind = KPRF_SECTION_SAMPLES,
                               .record_size = sizeof(struct kprf_sample),
                               .rank = STORE_FIGURES};
    uint32_t capacity = (uint32_t)MIN(config.limits[KPRF_LIMIT_SAMPLES],
                                      mapping.cap / SHARE_OF_CAP / shape.record_size);

    table.index_size = (size_t)2 << (64 - __builtin_clzl(capacity));
    table.index = heap_alloc(table.index_size * sizeof *table.index);
    table.section = table.index ? store_section(&shape, capacity) : NULL;
    table.capacity = table.section ? capacity : 0;
}

int samples_prepare(uint64_t period_ns)
{
    if (table.is_prepared && !table.is_empty && period_ns != store_process->sample_period_ns)
        return message_fail(EINVAL, "the samples so far have another rate; reset them first");
    if (!table.is_prepared)
        create_table();
    table.is_empty |= !table.is_prepared;
    table.is_prepared = true;
    store_process->sample_period_ns = period_ns;
    return 0;
}

static struct kprf_sample *add_record(const struct kprf_sample *sample, uint32_t *slot)
{
    uint32_t number = load_relaxed(&table.section->count), empty = 0;

    do {
        if (number == table.capacity)
            return NULL;
    } while (!__atomic_compare_exchange_n(&table.section->count, &number, number + 1, true,
                                          __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    /* A reader may see it blank for a moment, but then it has no samples. */
    struct kprf_sample *record = store_record(table.section, number);
    *record = *sample;
    __atomic_compare_exchange_n(slot, &empty, number + 1, false, __ATOMIC_RELEASE,
                                __ATOMIC_RELAXED);
    return record;
}

static struct kprf_sample *find_record(const struct kprf_sample *sample)
{
    size_t home =
        scatter(sample->address ^ (uint64_t)(sample->context ^ sample->thread) << 24) >> 33;

    for (size_t probe = 0; table.section && probe < MAX_PROBES; probe++) {
        uint32_t *slot = &table.index[(home + probe) & (table.index_size - 1)];
        uint32_t number = load_acquire(slot);
        if (!number)
            return add_record(sample, slot);
        struct kprf_sample *record = store_record(table.section, number - 1);
        if (record->address == sample->address && record->context == sample->context &&
            record->thread == sample->thread && record->module == sample->module)
            return record;
        atomic_add(&store_process->sample_collisions, 1);
    }
    return NULL;
}

static void add_saturating(uint32_t *count, uint32_t weight)
{
    *count += MIN(weight, UINT32_MAX - *count);
}

static kprf_ref charge_context(const struct lane *lane, uint32_t weight)
{
    kprf_ref ref = lane->top->target.context;
    struct kprf_context *context = store_at(ref);

    if (!ref || (context->flags & KPRF_CONTEXT_IDLE)) {
        lane->record->bare_samples += weight;
        return 0;
    }
    add_saturating(&context->samples, weight);
    if ((context->flags & KPRF_CONTEXT_DETACHED) && lane->cut_host) {
        add_saturating(&((struct kprf_context *)store_at(lane->record->cut_anchor))->samples,
                       weight);
        lane->cut_host->lent_samples += weight;
    }
    return ref;
}

/* libkprf-alloc.so is another copy of the runtime, unless it is the only one. */
static bool is_in_heap_library(const struct module *module)
{
    uintptr_t library = allocs_heap_library();

    return module && module->start <= library && library < module->end;
}

void samples_record(uintptr_t pc, uint32_t weight)
{
    const struct lane *lane = this_lane;

    if (!threads_is_recording())
        return;
    table.is_empty = false;
    const struct module *module = modules_at(pc);
    if (lane->record) {
        lane->record->last_tick = clock_now();
        if (in_runtime(pc) || lane_is_busy(lane) || is_in_heap_library(module)) {
            lane->record->hook_samples += weight;
            return;
        }
    }
    const struct kprf_sample sample = {pc, lane->record ? charge_context(lane, weight) : 0,
                                       lane->record ? store_ref(lane->record) : 0,
                                       module ? module->ref : 0, .samples = 0};
    struct kprf_sample *record = find_record(&sample);
    if (record && record->samples <= UINT32_MAX - weight) {
        __atomic_fetch_add(&record->samples, weight, __ATOMIC_RELEASE);
        atomic_add(&store_process->samples_saved, weight);
    } else {
        atomic_add(&store_process->samples_dropped, weight);
        store_note_limit(table.capacity < config.limits[KPRF_LIMIT_SAMPLES] ? mapping.cap_cause
                                                                            : KPRF_LIMIT_SAMPLES);
    }
}

void samples_reset(void)
{
    struct store_walk walk;
    void *record;

    if (gate.value <= GATE_SHUT || !table.is_prepared)
        return;
    lock_write();
    for (walk = (struct store_walk){.kind = KPRF_SECTION_SAMPLES}; (record = store_next(&walk));)
        ((struct kprf_sample *)record)->samples = 0;
    for (size_t i = 0; table.section && i < table.index_size; i++)
        if (table.index[i])
            store_release(&table.index[i], 0);
    if (table.section)
        store_release(&table.section->count, 0);
    for (walk = (struct store_walk){.kind = KPRF_SECTION_CONTEXTS}; (record = store_next(&walk));)
        ((struct kprf_context *)record)->samples = 0;
    for (walk = (struct store_walk){.kind = KPRF_SECTION_CUTS}; (record = store_next(&walk));)
        ((struct kprf_cut *)record)->lent_samples = 0;
    walk = (struct store_walk){.kind = KPRF_SECTION_THREADS};
    for (struct kprf_thread *thread; (thread = store_next(&walk));)
        thread->hook_samples = thread->bare_samples = 0;
    store_process->samples_saved = store_process->samples_dropped = 0;
    store_process->sample_collisions = 0;
    table.is_empty = true;
    lock_release();
}

void samples_forget(void)
{
    table.section = NULL;
    table.is_prepared = false;
}
