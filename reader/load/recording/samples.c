/* CPU samples: CPU time for contexts, and hot lines. */
#include <stdlib.h>
#include <string.h>

#include "base/pattern.h"
#include "kprf_format/samples.h"
#include "load/recording/recording.h"

#define HOOK_SYMBOLS "__cyg_profile_func_*,__fentry__*,__return__*"
/* Files of 0.1.0 show these as functions: the stubs by which a library reaches kprf. */
#define OWN_SYMBOLS "__kprf_*,kprf_*@plt"

/* Samples that a context or thread counted, and that no sample record has claimed yet. */
struct unclaimed {
    uint64_t *by_context, *by_thread;
};

/* The metrics that samples measure are those from this one to METRIC_CPU. */
static enum metric first_sampled_metric(const struct recording *recording)
{
    return recording->profile->time_basis == TIME_CPU ? METRIC_TIME : METRIC_CPU;
}

static void charge_samples(struct recording *recording, struct sampled sampled)
{
    if (!sampled.samples || sampled.place.tree == NO_ID)
        return;
    if (sampled.place.function == NO_ID)
        sampled.place = place_of_code(recording, sampled.place, NULL, 0);
    for (enum metric metric = first_sampled_metric(recording); metric <= METRIC_CPU; metric++)
        charge_place(recording, sampled.place, metric, samples_ns(recording, sampled.samples));
    if (divides_time(recording))
        APPEND(recording->sampled, recording->sampled_count, sampled);
}

static void charge_overhead(struct recording *recording, uint32_t tree, uint64_t samples)
{
    struct thread *thread = &recording->profile->threads[tree];

    thread->overhead_ns = plus(thread->overhead_ns, samples_ns(recording, samples));
}

static void claim(uint64_t *unclaimed, uint32_t index, uint64_t samples)
{
    if (index != NO_ID)
        unclaimed[index] = minus(unclaimed[index], samples);
}

/* The first release kept no stack. An excluded function's time goes to its caller, and must not
 * come back as a leaf. */
static struct place place_of_address(struct recording *recording, struct place anchor,
                                     const struct kprf_context *context,
                                     const struct kprf_sample *sample)
{
    struct mapping *mapping = mapping_at(recording, sample->module, sample->address);
    bool is_left_out = context && !has_own_function(context) && anchor.function != NO_ID &&
                       mapping && mapping->has_instrumented;

    return is_left_out ? anchor : place_of_code(recording, anchor, mapping, sample->address);
}

/* One unwind entry covers all of a module's PLT, so only the address tells which stub it was. */
static struct place place_of_stack(struct recording *recording, struct place anchor,
                                   const struct kprf_sample *sample, const char *symbol)
{
    struct mapping *mapping = mapping_at(recording, sample->module, sample->address);
    struct cursor innermost;

    if (anchor.function != NO_ID &&
        recording->profile->functions[anchor.function].flags & FUNCTION_WAIT)
        return place_of_handler(recording, anchor, sample->stack);
    if (!symbol || !strstr(symbol, "@plt") ||
        !records_find(&recording->records, KPRF_SECTION_BACKTRACES, sample->stack, &innermost))
        return place_of_inlined(recording, place_of_backtrace(recording, anchor, sample->stack),
                                mapping, sample->address);
    kprf_ref caller = ((const struct kprf_backtrace *)innermost.record)->caller;
    return place_of_code(recording, place_of_backtrace(recording, anchor, caller), mapping,
                         sample->address);
}

static bool is_own_code(struct recording *recording, const char *symbol)
{
    struct cursor first = records_of(&recording->records, KPRF_SECTION_SAMPLES);

    if (symbol[0] == '_' && pattern_matches(HOOK_SYMBOLS, symbol))
        return true;
    return strstr(symbol, "kprf_") && pattern_matches(OWN_SYMBOLS, symbol) && cursor_next(&first) &&
           first.section->record_size > offsetof(struct kprf_sample, returns);
}

static void note_sighting(struct recording *recording, const struct cursor *at, struct place place)
{
    const struct kprf_sample *sample = at->record;
    const struct kprf_thread *thread;
    struct cursor found;

    if (!records_find(&recording->records, KPRF_SECTION_THREADS, sample->thread, &found))
        return;
    thread = found.record;
    if (thread->state != KPRF_THREAD_ENDED && thread->current == sample->context &&
        thread->last_sample && place.context != NO_ID &&
        place.context != place_of(recording, thread->current).context &&
        records_index_of(&recording->records, KPRF_SECTION_SAMPLES, thread->last_sample) ==
            at->index)
        profile_add_sighting(recording->profile, &(struct sighting){place.tree, place.context});
}

static void read_sample(struct recording *recording, const struct cursor *at,
                        const struct kprf_sample *sample, struct unclaimed *unclaimed)
{
    struct records *records = &recording->records;
    struct mapping *mapping = mapping_at(recording, sample->module, sample->address);
    struct sampled sampled = {NO_ID, .samples = sample->samples, .signals = sample->signals};
    const struct kprf_context *context = NULL;
    struct symbol symbol = {0};
    struct cursor found;

    if (records_find(records, KPRF_SECTION_CONTEXTS, sample->context, &found)) {
        context = found.record;
        sampled.anchor = found.index;
        sampled.place = recording->places[found.index];
        claim(unclaimed->by_context, found.index, sample->samples);
        if (context->flags & KPRF_CONTEXT_IDLE || sampled.place.tree == NO_ID)
            return;
    } else {
        sampled.place = (struct place){tree_of_thread(recording, sample->thread), NO_ID, NO_ID};
        claim(unclaimed->by_thread, records_index_of(records, KPRF_SECTION_THREADS, sample->thread),
              sample->samples);
    }
    if (mapping &&
        symbol_at(recording, mapping, sample->address - mapping->record->bias, &symbol) &&
        is_own_code(recording, symbol.name)) {
        charge_overhead(recording, sampled.place.tree, sample->samples);
        return;
    }
    sampled.place = sample->signals ? place_of_stack(recording, sampled.place, sample, symbol.name)
                                    : place_of_address(recording, sampled.place, context, sample);
    charge_samples(recording, sampled);
    note_sighting(recording, at, sampled.place);
    if (sample->address && sampled.place.function != NO_ID)
        add_sample_spots(recording, sampled.place, sample);
}

static void charge_unclaimed(struct recording *recording, const struct unclaimed *unclaimed)
{
    struct records *records = &recording->records;

    for (uint32_t i = 0; i < records->sets[KPRF_SECTION_CONTEXTS].count; i++)
        charge_samples(recording,
                       (struct sampled){i, recording->places[i], unclaimed->by_context[i], 0});
    for (struct cursor at = records_of(records, KPRF_SECTION_THREADS); cursor_next(&at);) {
        struct place top = {recording->trees[at.index], NO_ID, NO_ID};
        charge_samples(recording, (struct sampled){NO_ID, top, unclaimed->by_thread[at.index], 0});
        charge_overhead(recording, top.tree, ((const struct kprf_thread *)at.record)->hook_samples);
    }
}

static void take_back_lent_samples(struct recording *recording)
{
    for (struct cursor at = records_of(&recording->records, KPRF_SECTION_CUTS); cursor_next(&at);) {
        const struct kprf_cut *cut = at.record;
        struct place place = place_of(recording, cut->context);
        struct loose_value value = {place.tree, place.function, first_sampled_metric(recording),
                                    .self = -(int64_t)samples_ns(recording, cut->lent_samples)};
        for (; place.function != NO_ID && value.self && value.metric <= METRIC_CPU; value.metric++)
            profile_add_loose_value(recording->profile, &value);
    }
}

void read_samples(struct recording *recording)
{
    struct records *records = &recording->records;

    if (!recording->process->sample_period_ns || recording->options->skips_samples)
        return;
    struct unclaimed unclaimed = {
        allocate(records->sets[KPRF_SECTION_CONTEXTS].count, sizeof(uint64_t)),
        allocate(records->sets[KPRF_SECTION_THREADS].count, sizeof(uint64_t))};
    profile_record(recording->profile, METRIC_CPU);
    for (struct cursor at = records_of(records, KPRF_SECTION_CONTEXTS); cursor_next(&at);) {
        const struct kprf_context *record = at.record;
        unclaimed.by_context[at.index] = record->flags & KPRF_CONTEXT_IDLE ? 0 : record->samples;
    }
    for (struct cursor at = records_of(records, KPRF_SECTION_THREADS); cursor_next(&at);)
        unclaimed.by_thread[at.index] = ((const struct kprf_thread *)at.record)->bare_samples;
    for (struct cursor at = records_of(records, KPRF_SECTION_SAMPLES); cursor_next(&at);) {
        struct kprf_sample sample = RECORD_AT(&at, struct kprf_sample);
        if (!sample.samples)
            continue;
        recording->profile->processes[0].samples_unique += sample.address != 0;
        read_sample(recording, &at, &sample, &unclaimed);
    }
    charge_unclaimed(recording, &unclaimed);
    take_back_lent_samples(recording);
    free(unclaimed.by_context);
    free(unclaimed.by_thread);
}
