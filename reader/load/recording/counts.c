/* What count-only calls are split among paths by. And that split for profiles of 0.1, in which a
 * thread has only one count for each function. */
#include <stdlib.h>

#include "load/recording/batches.h"
#include "load/recording/splits.h"

/* The calls from when a function was timed weigh as much as this many samples. They are exact,
 * but may all be from its first moments. */
#define WEIGHT_OF_TIMED_CALLS 8
#define WEIGHT_UNIT (UINT64_C(1) << 32)
/* A timed call with this small a part of its thread's time halves the weight of those below it. */
#define BRIEF_PART 20
#define LONGEST_CYCLE 32

/* One function in one tree. */
struct share {
    uint32_t tree, function;
    struct portions portions;
    uint64_t calls_of_parts, timed_calls;
    bool has_path;
};

struct counts {
    struct recording *recording;
    struct share *shares;
    uint32_t share_count;
    struct lookup *by_tree;    /* shares, by function. One table for all would miss the cache. */
    struct share **by_context; /* or NULL for one that has none */
};

static struct share *find_share(const struct counts *counts, uint32_t tree, uint32_t function)
{
    uint32_t index = counts->recording->profile->functions[function].flags & FUNCTION_COUNTED
                         ? lookup_find(&counts->by_tree[tree], &function, sizeof function)
                         : LOOKUP_MISSING;

    return index < counts->share_count ? &counts->shares[index] : NULL;
}

static struct share *share_of_context(const struct counts *counts, uint32_t id)
{
    const struct context *context = &counts->recording->profile->contexts[id];

    return find_share(counts, context->tree, context->function);
}

/* A call of a function's part is no new call if its head made it. Where only some are, each call
 * of the head is taken to have gone on into the part. */
static void add_calls(struct counts *counts, uint32_t tree, uint32_t record, uint64_t calls)
{
    const struct piece *piece = &counts->recording->pieces[record];
    const uint32_t function = counts->recording->functions[record];

    if (piece->continues_calls && !piece->begins_calls)
        return;
    uint32_t index =
        lookup_add(&counts->by_tree[tree], &function, sizeof function, counts->share_count);
    if (index >= counts->share_count)
        APPEND(counts->shares, counts->share_count,
               (struct share){.tree = tree, .function = function});
    struct share *share = &counts->shares[index];
    if (piece->continues_calls)
        share->calls_of_parts = plus(share->calls_of_parts, calls);
    else
        share->portions.calls = plus(share->portions.calls, calls);
}

/* The function record that a count is of, or NO_ID. `slots` has one for each slot. */
static uint32_t record_of_count(const struct cursor *at, const uint32_t *slots)
{
    uint32_t slot = (at->position ? at->position : at->section->count) - 1;

    return *(const kprf_count *)at->record && slot < at->records->sets[KPRF_SECTION_COUNTED].count
               ? slots[slot]
               : NO_ID;
}

static void gather(struct counts *counts, struct batch batch, const uint32_t *slots)
{
    uint32_t tree = 0;

    for (struct cursor at = records_of(&counts->recording->records, KPRF_SECTION_COUNTS);
         batch_next(counts->recording, batch, &at, &tree);)
        if (record_of_count(&at, slots) != NO_ID)
            add_calls(counts, tree, record_of_count(&at, slots), *(const kprf_count *)at.record);
    for (uint32_t i = 0; i < counts->share_count; i++)
        counts->shares[i].portions.calls =
            greatest(counts->shares[i].portions.calls, counts->shares[i].calls_of_parts);
}

/* Follows another thread's path as far as this thread can have taken it. */
static void borrow_path(struct counts *counts, const struct share *share, uint32_t model)
{
    struct profile *profile = counts->recording->profile;
    uint32_t *callers = NULL, depth = 0, parent = NO_ID;

    while (model != NO_ID && (model = profile->contexts[model].parent) != NO_ID)
        APPEND(callers, depth, profile->contexts[model].function);
    while (depth--) {
        uint32_t next = find_share(counts, share->tree, callers[depth])
                            ? profile_context(profile, share->tree, parent, callers[depth])
                            : profile_find_context(profile, share->tree, parent, callers[depth]);
        parent = next == NO_ID ? parent : next;
    }
    profile_context(profile, share->tree, parent, share->function);
    free(callers);
}

static void give_each_a_path(struct counts *counts)
{
    const struct profile *profile = counts->recording->profile;
    uint32_t *busiest = allocate(profile->function_count, sizeof *busiest); /* ids plus one */

    for (uint32_t id = 0; id < profile->context_count; id++) {
        struct share *share = share_of_context(counts, id);
        uint32_t *best = &busiest[profile->contexts[id].function];
        if (share)
            share->has_path = true;
        if (!*best || context_self(profile, METRIC_CALLS, id) >
                          context_self(profile, METRIC_CALLS, *best - 1))
            *best = id + 1;
    }
    for (uint32_t i = 0; i < counts->share_count; i++)
        if (!counts->shares[i].has_path)
            borrow_path(counts, &counts->shares[i], busiest[counts->shares[i].function] - 1);
    free(busiest);
}

/* The CPU time at and below each context, less that of calls of the same function within it. */
static uint64_t *find_cpu_times(const struct profile *profile)
{
    const struct context *contexts = profile->contexts;
    uint64_t *times = allocate(profile->context_count, sizeof *times);

    for (uint32_t id = profile->context_count; id--;) {
        times[id] = plus(times[id], context_self(profile, METRIC_CPU, id));
        if (contexts[id].parent != NO_ID)
            times[contexts[id].parent] = plus(times[contexts[id].parent], times[id]);
    }
    for (uint32_t id = 0; id < profile->context_count; id++) {
        uint32_t above = times[id] ? contexts[id].parent : NO_ID;
        for (int steps = 0; steps < LONGEST_CYCLE && above != NO_ID; steps++) {
            if (contexts[above].function == contexts[id].function) {
                times[above] = minus(times[above], times[id]);
                break;
            }
            above = contexts[above].parent;
        }
    }
    return times;
}

/* A path that leads to nothing may be left over from before a reset. */
static bool *find_uncalled(const struct profile *profile)
{
    bool *is_used = allocate(profile->context_count, sizeof *is_used);

    for (uint32_t i = 0; i < profile->alloc_site_count; i++)
        if (profile->alloc_sites[i].context != NO_ID)
            is_used[profile->alloc_sites[i].context] = true;
    for (uint32_t id = profile->context_count; id--;) {
        bool has_calls = context_self(profile, METRIC_CALLS, id);
        is_used[id] |= has_calls || context_self(profile, METRIC_CPU, id);
        if (is_used[id] && profile->contexts[id].parent != NO_ID)
            is_used[profile->contexts[id].parent] = true;
        is_used[id] &= !has_calls;
    }
    return is_used;
}

/* By context, out of WEIGHT_UNIT. Count-only calls need time to happen in, and a path that was busy
 * only at start-up lies below a timed call that had little. */
static uint64_t *find_trust(const struct profile *profile)
{
    const struct context *contexts = profile->contexts;
    uint64_t *trust = allocate(profile->context_count, sizeof *trust);
    uint64_t *tree_times = allocate(profile->tree_count, sizeof *tree_times);

    for (uint32_t id = profile->context_count; id--;) {
        uint64_t *above = contexts[id].parent == NO_ID ? &tree_times[contexts[id].tree]
                                                       : &trust[contexts[id].parent];
        trust[id] = plus(trust[id], context_self(profile, METRIC_TIME, id));
        *above = plus(*above, trust[id]);
    }
    for (uint32_t id = 0; id < profile->context_count; id++) {
        uint64_t time = plus(trust[id], 1), brief = tree_times[contexts[id].tree] / BRIEF_PART;
        if (!(profile->functions[contexts[id].function].flags & FUNCTION_COUNTED))
            trust[id] = scale(WEIGHT_UNIT, time, plus(time, brief));
        else
            trust[id] = contexts[id].parent == NO_ID ? WEIGHT_UNIT : trust[contexts[id].parent];
    }
    free(tree_times);
    return trust;
}

struct evidence evidence_gather(const struct profile *profile)
{
    return (struct evidence){find_cpu_times(profile), find_trust(profile), find_uncalled(profile)};
}

void evidence_free(struct evidence *evidence)
{
    free(evidence->cpu_ns);
    free(evidence->trust);
    free(evidence->is_uncalled);
}

uint64_t evidence_weight(const struct recording *recording, const struct evidence *evidence,
                         uint32_t context, uint64_t timed_calls)
{
    return 1 + plus(scale(evidence->cpu_ns[context], WEIGHT_UNIT, samples_ns(recording, 1)),
                    scale(context_self(recording->profile, METRIC_CALLS, context),
                          WEIGHT_OF_TIMED_CALLS * evidence->trust[context], timed_calls));
}

uint64_t portions_serve(struct portions *portions, uint64_t weight, bool is_uncalled)
{
    uint64_t reserved = portions->calls >= portions->uncalled_paths ? portions->uncalled_paths : 0;
    uint64_t before = portions->calls_served;

    portions->weight_served = plus(portions->weight_served, weight);
    portions->calls_served =
        scale(portions->calls - reserved, portions->weight_served, portions->weight);
    return portions->calls_served - before + (is_uncalled && reserved);
}

static uint64_t *weigh_paths(struct counts *counts, const struct evidence *evidence)
{
    const struct profile *profile = counts->recording->profile;
    uint64_t *weights = allocate(profile->context_count, sizeof *weights);
    struct share *share;

    for (uint32_t id = 0; id < profile->context_count; id++) {
        if ((share = counts->by_context[id] = share_of_context(counts, id))) {
            share->timed_calls = plus(share->timed_calls, context_self(profile, METRIC_CALLS, id));
            share->portions.uncalled_paths += evidence->is_uncalled[id];
        }
    }
    for (uint32_t id = 0; id < profile->context_count; id++) {
        if ((share = counts->by_context[id])) {
            weights[id] = evidence_weight(counts->recording, evidence, id, share->timed_calls);
            share->portions.weight = plus(share->portions.weight, weights[id]);
        }
    }
    return weights;
}

static void split(struct counts *counts)
{
    struct profile *profile = counts->recording->profile;
    struct evidence evidence = evidence_gather(profile);

    counts->by_context = allocate(profile->context_count, sizeof *counts->by_context);
    uint64_t *weights = weigh_paths(counts, &evidence);
    for (uint32_t id = 0; id < profile->context_count; id++) {
        struct share *share = counts->by_context[id];
        struct context *context = &profile->contexts[id];
        if (!share)
            continue;
        profile_charge(profile, METRIC_CALLS, id,
                       portions_serve(&share->portions, weights[id], evidence.is_uncalled[id]));
        context->flags |= CONTEXT_CALLS_ESTIMATED | CONTEXT_ESTIMATED;
        /* The caller's self time holds whatever of these calls no sample has hit. */
        if (context->parent != NO_ID)
            profile->contexts[context->parent].flags |= CONTEXT_ESTIMATED;
    }
    free(weights);
    free(counts->by_context);
    evidence_free(&evidence);
}

static void split_batch(struct recording *recording, struct batch batch, void *slots)
{
    uint32_t tree_count = recording->profile->tree_count;
    struct counts counts = {recording, .by_tree = allocate(tree_count, sizeof(struct lookup))};

    gather(&counts, batch, slots);
    if (counts.shares) {
        give_each_a_path(&counts);
        split(&counts);
    }
    free(counts.shares);
    for (uint32_t tree = 0; tree < tree_count; tree++)
        lookup_clear(&counts.by_tree[tree]);
    free(counts.by_tree);
}

void read_counts(struct recording *recording)
{
    struct records *records = &recording->records;
    uint32_t *slots = allocate(records->sets[KPRF_SECTION_COUNTED].count, sizeof *slots);

    for (struct cursor at = records_of(records, KPRF_SECTION_COUNTED); cursor_next(&at);)
        slots[at.index] = records_index_of(records, KPRF_SECTION_FUNCTIONS,
                                           ((const struct kprf_counted *)at.record)->function);
    for (struct cursor at = records_of(records, KPRF_SECTION_COUNTS); cursor_next(&at);) {
        uint32_t function = mapped(recording->functions, record_of_count(&at, slots));
        if (function != NO_ID)
            recording->profile->functions[function].flags |= FUNCTION_COUNTED;
    }
    split_in_batches(recording, KPRF_SECTION_COUNTS, split_batch, slots);
    free(slots);
}
