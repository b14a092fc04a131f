/* CPU samples: CPU time for contexts, leaves for uninstrumented code, and hot lines. */
#include <stdlib.h>
#include <string.h>

#include "base/pattern.h"
#include "load/recording/recording.h"
#include "names/demangle.h"

#define HOOK_SYMBOLS "__cyg_profile_func_*,__fentry__*,__return__*"

/* Samples that a context or thread counted, and that no sample record has claimed yet. */
struct unclaimed {
    uint64_t *by_context, *by_thread;
};

static bool is_instrumented(const struct recording *recording, uint32_t function)
{
    return function != NO_ID &&
           !(recording->profile->functions[function].flags & FUNCTION_UNINSTRUMENTED);
}

static bool same_stem(const char *symbol, const char *other)
{
    size_t length = symbol_stem_length(symbol);

    return other && length == symbol_stem_length(other) && strncmp(symbol, other, length) == 0;
}

/* Below a cut there is no tree to hang a leaf on. */
static struct place leaf_under(struct recording *recording, struct place place, uint32_t function)
{
    if (place.context != NO_ID || place.function == NO_ID)
        place.context = profile_context(recording->profile, place.tree, place.context, function);
    place.function = function;
    return place;
}

/* An instrumented function runs for a moment outside its own context, before its entry hook and
 * after its exit hook; and an inlined one has its host's addresses. */
static struct place place_of_instrumented(struct recording *recording, struct place place,
                                          uint32_t function)
{
    if (place.function == NO_ID)
        return leaf_under(recording, place, function);
    if (place.function == function || place.context == NO_ID)
        return place;
    uint32_t child = profile_find_context(recording->profile, place.tree, place.context, function);
    return child == NO_ID ? place : (struct place){place.tree, child, function};
}

struct place place_of_code(struct recording *recording, struct place place, struct mapping *mapping,
                           uint64_t address)
{
    struct symbol symbol;
    bool is_open = place.function != NO_ID;

    if (!mapping || !symbol_at(recording, mapping, address - mapping->record->bias, &symbol)) {
        if (is_open && mapping && mapping->has_unnamed)
            return place;
        return leaf_under(recording, place, add_uninstrumented(recording, mapping, NULL));
    }
    if (is_open && same_stem(symbol.name, recording->profile->functions[place.function].symbol))
        return place;
    uint32_t function = function_of_symbol(recording, mapping, &symbol);
    if (is_instrumented(recording, function))
        return place_of_instrumented(recording, place, function);
    if (function == NO_ID)
        function = add_uninstrumented(recording, mapping, &symbol);
    return leaf_under(recording, place, function);
}

static uint64_t samples_ns(const struct recording *recording, uint64_t samples)
{
    return scale(samples, recording->process->sample_period_ns, 1);
}

/* The metrics that samples measure are those from this one to METRIC_CPU. */
static enum metric first_sampled_metric(const struct recording *recording)
{
    return recording->profile->time_basis == TIME_CPU ? METRIC_TIME : METRIC_CPU;
}

static void charge_samples(struct recording *recording, struct place place, uint64_t samples)
{
    if (!samples || place.tree == NO_ID)
        return;
    if (place.function == NO_ID)
        place = place_of_code(recording, place, NULL, 0);
    for (enum metric metric = first_sampled_metric(recording); metric <= METRIC_CPU; metric++)
        charge_place(recording, place, metric, samples_ns(recording, samples));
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

static void add_hot_line(struct recording *recording, struct place place, struct mapping *mapping,
                         const struct kprf_sample *sample)
{
    struct source_line line = {0};

    if (mapping)
        line = binary_line(binary_of(recording, mapping), sample->address - mapping->record->bias);
    profile_add_hot_line(recording->profile,
                         &(struct hot_line){place.tree, place.function, line.file, line.line,
                                            samples_ns(recording, sample->samples)});
}

static void read_sample(struct recording *recording, const struct kprf_sample *sample,
                        struct unclaimed *unclaimed)
{
    struct records *records = &recording->records;
    struct mapping *mapping = mapping_at(recording, sample->module, sample->address);
    struct place place;
    struct cursor context;
    struct symbol symbol;
    bool is_left_out = false;

    if (records_find(records, KPRF_SECTION_CONTEXTS, sample->context, &context)) {
        const struct kprf_context *record = context.record;
        place = recording->places[context.index];
        claim(unclaimed->by_context, context.index, sample->samples);
        if (record->flags & KPRF_CONTEXT_IDLE || place.tree == NO_ID)
            return;
        is_left_out = !has_own_function(record) && place.function != NO_ID && mapping &&
                      mapping->has_instrumented;
    } else {
        place = (struct place){tree_of_thread(recording, sample->thread), NO_ID, NO_ID};
        claim(unclaimed->by_thread, records_index_of(records, KPRF_SECTION_THREADS, sample->thread),
              sample->samples);
    }
    if (mapping &&
        symbol_at(recording, mapping, sample->address - mapping->record->bias, &symbol) &&
        symbol.name[0] == '_' && pattern_matches(HOOK_SYMBOLS, symbol.name)) {
        charge_overhead(recording, place.tree, sample->samples);
        return;
    }
    /* An excluded function's time goes to its caller, and must not come back as a leaf. */
    if (!is_left_out)
        place = place_of_code(recording, place, mapping, sample->address);
    charge_samples(recording, place, sample->samples);
    add_hot_line(recording, place, mapping, sample);
}

static void charge_unclaimed(struct recording *recording, const struct unclaimed *unclaimed)
{
    struct records *records = &recording->records;

    for (uint32_t i = 0; i < records->sets[KPRF_SECTION_CONTEXTS].count; i++)
        charge_samples(recording, recording->places[i], unclaimed->by_context[i]);
    for (struct cursor at = records_of(records, KPRF_SECTION_THREADS); cursor_next(&at);) {
        uint32_t tree = recording->trees[at.index];
        charge_samples(recording, (struct place){tree, NO_ID, NO_ID},
                       unclaimed->by_thread[at.index]);
        charge_overhead(recording, tree, ((const struct kprf_thread *)at.record)->hook_samples);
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

    if (!recording->process->sample_period_ns)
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
        const struct kprf_sample *sample = at.record;
        if (!sample->samples)
            continue;
        recording->profile->processes[0].samples_unique++;
        read_sample(recording, sample, &unclaimed);
    }
    charge_unclaimed(recording, &unclaimed);
    take_back_lent_samples(recording);
    free(unclaimed.by_context);
    free(unclaimed.by_thread);
}
