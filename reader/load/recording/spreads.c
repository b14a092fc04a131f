/* Each function's shortest and longest call, and its histogram. */
#include <stdlib.h>

#include "load/recording/recording.h"

#define EXACT_BUCKETS 16
#define BUCKETS_PER_OCTAVE 8
#define LAST_SHIFT 58

static uint64_t middle_of_bucket(unsigned bucket)
{
    if (bucket < EXACT_BUCKETS)
        return bucket;
    unsigned shift = bucket / BUCKETS_PER_OCTAVE - 1;
    if (shift > LAST_SHIFT)
        return NUMBER_MAX;
    uint64_t start = (uint64_t)(BUCKETS_PER_OCTAVE + bucket % BUCKETS_PER_OCTAVE) << shift;
    return start + (UINT64_C(1) << shift) / 2;
}

static void add_page(struct recording *recording, struct spread *spread, struct spans *pending,
                     kprf_ref page, unsigned first_bucket)
{
    struct cursor found;

    if (!records_find(&recording->records, KPRF_SECTION_BUCKETS, page, &found))
        return;
    const struct kprf_buckets *buckets = found.record;
    for (unsigned i = 0; i < KPRF_BUCKETS_PER_PAGE; i++) {
        uint64_t calls = plus(buckets->calls[i], spans_find(pending, (uint64_t)page + i) != NULL);
        if (calls)
            spread_add_bin(spread, ns_of(recording, middle_of_bucket(first_bucket + i)), calls);
    }
}

/* The references of the counts that are short by one. */
static struct spans pending_buckets(const struct records *records)
{
    struct spans pending = {0};

    for (struct cursor at = records_of(records, KPRF_SECTION_THREADS); cursor_next(&at);) {
        const struct kprf_thread *thread = at.record;
        if (thread->pending_bucket)
            spans_add(&pending, (struct span){.start = thread->pending_bucket, .size = 1});
    }
    return pending;
}

/* The first release does not say whose a record is, and the runtime merges those of ended threads
 * once there are many. */
static uint32_t tree_of_record(struct recording *recording, const struct cursor *at)
{
    kprf_ref thread = RECORD_AT(at, struct kprf_tally).thread;
    uint32_t index = records_index_of(&recording->records, KPRF_SECTION_THREADS, thread);

    return index == NO_ID ? NO_ID : recording->trees[index];
}

static void read_spread(struct recording *recording, const struct cursor *at, struct spans *pending)
{
    const struct kprf_tally *record = at->record;
    uint32_t index =
        records_index_of(&recording->records, KPRF_SECTION_FUNCTIONS, record->function);

    /* A running thread may be halfway through its first update. */
    if (index == NO_ID || record->min > record->max || record->self_min > record->self_max)
        return;
    struct timing timing = {tree_of_record(recording, at), recording->functions[index],
                            .spread = {.measured = true,
                                       .incomplete = record->lost_durations != 0,
                                       .min = ns_of(recording, record->min),
                                       .max = ns_of(recording, record->max),
                                       .self_min = ns_of(recording, record->self_min),
                                       .self_max = ns_of(recording, record->self_max)}};
    /* The head's durations cover the calls that went on in a part. If the part was also called
     * directly, its durations are of both kinds, and no histogram can be right. */
    const struct piece *piece = &recording->pieces[index];
    timing.spread.incomplete |= piece->continues_calls && piece->begins_calls;
    if (piece->continues_calls && !piece->begins_calls)
        timing.spread.min = timing.spread.self_min = NUMBER_MAX;
    for (unsigned page = 0; !piece->continues_calls && page < KPRF_BUCKET_PAGES; page++)
        add_page(recording, &timing.spread, pending, record->pages[page],
                 page * KPRF_BUCKETS_PER_PAGE);
    profile_add_timing(recording->profile, &timing);
    free(timing.spread.bins);
}

void read_spreads(struct recording *recording)
{
    struct spans pending = pending_buckets(&recording->records);

    for (struct cursor at = records_of(&recording->records, KPRF_SECTION_TALLIES);
         cursor_next(&at);)
        read_spread(recording, &at, &pending);
    spans_free(&pending);
}
