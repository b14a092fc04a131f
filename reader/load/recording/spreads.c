/* Each function's shortest and longest call, and its histogram. */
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

void read_spreads(struct recording *recording)
{
    struct records *records = &recording->records;
    struct spans pending = pending_buckets(records);

    for (struct cursor at = records_of(records, KPRF_SECTION_TALLIES); cursor_next(&at);) {
        const struct kprf_tally *tally = at.record;
        uint32_t index = records_index_of(records, KPRF_SECTION_FUNCTIONS, tally->function);
        /* A running thread may be halfway through its first update. */
        if (index == NO_ID || tally->min > tally->max || tally->self_min > tally->self_max)
            continue;
        struct spread *spread = &recording->profile->functions[recording->functions[index]].spread;
        spread_add(spread, &(struct spread){.measured = true,
                                            .incomplete = tally->lost_durations != 0,
                                            .min = ns_of(recording, tally->min),
                                            .max = ns_of(recording, tally->max),
                                            .self_min = ns_of(recording, tally->self_min),
                                            .self_max = ns_of(recording, tally->self_max)});
        for (unsigned page = 0; page < KPRF_BUCKET_PAGES; page++)
            add_page(recording, spread, &pending, tally->pages[page], page * KPRF_BUCKETS_PER_PAGE);
    }
    spans_free(&pending);
}
