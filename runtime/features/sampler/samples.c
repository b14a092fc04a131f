#include "features/sampler/samples.h"

#include <errno.h>

#include "base/clock.h"
#include "base/config.h"
#include "base/lock.h"
#include "base/message.h"
#include "features/backtraces/backtraces.h"
#include "features/light/light.h"
#include "threads/threads.h"

#define SHARE_OF_CAP 8

static struct table {
    struct map records;      /* by a hash of where the samples were */
    uint64_t with_address;   /* how many of them count towards KPRF_MAX_SAMPLES */
    struct store_walk spare; /* goes through the records that a reset has emptied */
    uint64_t spare_count;
    bool has_samples;
} table;

int samples_prepare(uint64_t period_ns)
{
    if (table.has_samples && period_ns != store_process->sample_period_ns)
        return message_fail(EINVAL, "the samples so far have another rate; reset them first");
    store_process->sample_period_ns = period_ns;
    return 0;
}

static bool is_same_place(const struct kprf_sample *a, const struct kprf_sample *b)
{
    return a->address == b->address && a->context == b->context && a->thread == b->thread &&
           a->stack == b->stack && a->returns == b->returns &&
           (a->module == b->module || !b->module);
}

/* Returns the record of a sample's place. If it has none, `key` is free for it. */
static struct kprf_sample *find_record(const struct kprf_sample *sample, uint64_t *key)
{
    uint64_t hash = scatter(sample->address ^ (uint64_t)(sample->stack + sample->returns) << 32) ^
                    ((uint64_t)sample->context << 32 | (sample->thread ^ sample->module));

    for (*key = hash | 1;; *key += 2) {
        kprf_ref ref = (kprf_ref)map_get(&table.records, *key);
        if (!ref || is_same_place(store_at(ref), sample))
            return ref ? store_at(ref) : NULL;
        atomic_add(&store_process->sample_collisions, 1);
    }
}

static bool has_room_for(const struct kprf_sample *sample)
{
    uint64_t room = mapping.cap / SHARE_OF_CAP / sizeof *sample;

    /* Samples that differ only in their returns must not crowd out others. */
    if (sample->returns && table.records.count >= MIN(room, config.limits[KPRF_LIMIT_SAMPLES]) / 4)
        return false;
    if (sample->address && table.with_address >= config.limits[KPRF_LIMIT_SAMPLES]) {
        store_note_limit(KPRF_LIMIT_SAMPLES);
        return false;
    }
    /* The last part is kept for samples that have lost their address. */
    if (table.records.count >= (sample->address ? room / 4 * 3 : room)) {
        store_note_limit(mapping.cap_cause);
        return false;
    }
    return true;
}

/* Needs the write lock. */
static struct kprf_sample *add_record(const struct kprf_sample *sample)
{
    uint64_t key;
    struct kprf_sample *record = find_record(sample, &key);

    if (record || !has_room_for(sample))
        return record;
    if (table.spare_count) {
        table.spare_count--;
        *(record = store_next(&table.spare)) = *sample;
    } else {
        record = store_add(KPRF_SECTION_SAMPLES, sample, sizeof *sample);
    }
    if (!record || !map_put(&table.records, key, store_ref(record)))
        return NULL;
    table.with_address += sample->address != 0;
    return record;
}

static bool count_in_record(const struct kprf_sample *sample, uint32_t weight)
{
    uint64_t key;

    lock_read();
    struct kprf_sample *record = find_record(sample, &key);
    if (!record && has_room_for(sample)) {
        lock_release();
        lock_write();
        record = add_record(sample);
    }
    bool fits = record && record->samples <= UINT32_MAX - weight;
    if (fits) {
        atomic_add(&record->signals, 1);
        __atomic_fetch_add(&record->samples, weight, __ATOMIC_RELEASE);
    }
    if (fits && sample->thread)
        ((struct kprf_thread *)store_at(sample->thread))->last_sample = store_ref(record);
    lock_release();
    return fits;
}

static void add_saturating(uint32_t *count, uint32_t weight)
{
    *count += MIN(weight, UINT32_MAX - *count);
}

/* NULL unless it is one that is being recorded. */
static struct kprf_context *context_of(const struct frame *frame)
{
    struct kprf_context *context =
        frame && frame->target.context ? store_at(frame->target.context) : NULL;

    return context && !(context->flags & KPRF_CONTEXT_IDLE) ? context : NULL;
}

static kprf_ref charge_context(const struct lane *lane, const struct frame *anchor, uint32_t weight)
{
    struct kprf_context *context = context_of(anchor);

    if (!context) {
        lane->record->bare_samples += weight;
        return 0;
    }
    add_saturating(&context->samples, weight);
    if ((context->flags & KPRF_CONTEXT_DETACHED) && lane->cut_host) {
        add_saturating(&((struct kprf_context *)store_at(lane->record->cut_anchor))->samples,
                       weight);
        lane->cut_host->lent_samples += weight;
    }
    return store_ref(context);
}

/* The cost of hooks is calibrated. That of counting is known only from its samples. */
static void charge_counting(const struct lane *lane, uint32_t weight)
{
    struct kprf_context *context = context_of(lane->top);

    if (context)
        context->overhead_ticks += scale(weight * store_process->sample_period_ns,
                                         store_process->ticks_per_second, NS_PER_SECOND);
}

static void record_at(const ucontext_t *context, uint32_t weight)
{
    const struct registers at = arch_registers(context);
    const struct lane *lane = this_lane;
    const struct module *module = backtraces_module_at(at.pc);

    if (lane->record) {
        bool is_counting = light_is_counting(context);
        lane->record->last_tick = clock_now();
        if (is_counting)
            charge_counting(lane, weight);
        if (is_counting || lane_is_busy(lane) || backtraces_is_ours(at.pc)) {
            lane->record->hook_samples += weight;
            return;
        }
    }
    struct backtrace backtrace = backtraces_take(lane, unwind_from_signal(context));
    struct kprf_sample sample = {.address = at.pc,
                                 .module = module ? module->ref : 0,
                                 .stack = backtrace.innermost,
                                 .returns = backtrace.returns};
    if (lane->record) {
        sample.context = charge_context(lane, backtrace.anchor, weight);
        sample.thread = store_ref(lane->record);
    }
    bool is_saved = sample.returns && count_in_record(&sample, weight);
    sample.returns = 0;
    if (is_saved || count_in_record(&sample, weight)) {
        atomic_add(&store_process->samples_saved, weight);
        return;
    }
    atomic_add(&store_process->samples_dropped, weight);
    sample.address = sample.module = 0;
    if (sample.stack)
        count_in_record(&sample, weight);
}

void samples_record(const ucontext_t *context, uint32_t weight)
{
    if (!weight || !threads_is_recording())
        return;
    shield_raise();
    if (!table.has_samples)
        table.has_samples = true;
    record_at(context, weight);
    shield_lower();
}

void samples_reset(void)
{
    struct store_walk walk;
    void *record;

    if (!gate_is_open() || !table.has_samples)
        return;
    lock_write();
    map_free(&table.records);
    table = (struct table){.spare.kind = KPRF_SECTION_SAMPLES};
    for (walk = table.spare; (record = store_next(&walk)); table.spare_count++)
        *(struct kprf_sample *)record = (struct kprf_sample){0};
    for (walk = (struct store_walk){.kind = KPRF_SECTION_CONTEXTS}; (record = store_next(&walk));)
        ((struct kprf_context *)record)->samples = 0;
    for (walk = (struct store_walk){.kind = KPRF_SECTION_CUTS}; (record = store_next(&walk));)
        ((struct kprf_cut *)record)->lent_samples = 0;
    walk = (struct store_walk){.kind = KPRF_SECTION_THREADS};
    for (struct kprf_thread *thread; (thread = store_next(&walk));)
        thread->hook_samples = thread->bare_samples = 0;
    store_process->samples_saved = store_process->samples_dropped = 0;
    store_process->sample_collisions = 0;
    lock_release();
}

void samples_forget(void)
{
    table = (struct table){0};
    backtraces_forget();
}
