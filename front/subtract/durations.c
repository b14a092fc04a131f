/* Histograms of single calls, and their extremes. A thread that ends gives its tallies to those of
 * the process and frees its own, so these are the one kind of record whose figures can move. */
#include <stdlib.h>

#include "base/memory.h"
#include "subtract/copies.h"

#define EXACT_BUCKETS 16
#define BUCKETS_PER_OCTAVE 8
#define LAST_SHIFT 58

static void count_pending_durations(struct copy *copy)
{
    const struct image *image = copy->records.image;

    for (struct cursor at = records_of(&copy->records, KPRF_SECTION_THREADS); cursor_next(&at);) {
        struct kprf_thread *thread = changeable(&at);
        if (thread->pending_bucket && thread->pending_bucket < image->size / KPRF_REF_UNIT)
            ((uint64_t *)image->bytes)[thread->pending_bucket]++;
        thread->pending_bucket = 0;
    }
}

static void subtract_buckets(struct copies *copies, const struct kprf_tally *now,
                             const struct kprf_tally *then)
{
    for (size_t page = 0; page < KPRF_BUCKET_PAGES; page++) {
        struct kprf_buckets *new =
            record_at(&copies->after, KPRF_SECTION_BUCKETS, now->pages[page]);
        struct kprf_buckets *old =
            record_at(&copies->before, KPRF_SECTION_BUCKETS, then->pages[page]);
        for (size_t i = 0; new &&old &&i < KPRF_BUCKETS_PER_PAGE; i++)
            TAKE_OFF(new, old, calls[i]);
    }
}

static uint64_t middle_of(unsigned bucket)
{
    if (bucket < EXACT_BUCKETS)
        return bucket;
    unsigned shift = (unsigned)least(bucket / BUCKETS_PER_OCTAVE - 1, LAST_SHIFT);
    return ((uint64_t)(BUCKETS_PER_OCTAVE + bucket % BUCKETS_PER_OCTAVE) << shift) +
           (UINT64_C(1) << shift) / 2;
}

/* An extreme that moved during the window is exact. The others come from the buckets that are left,
 * and for self times, which have no buckets, they are only bounds. */
static void find_extremes(struct copy *after, struct kprf_tally *tally,
                          const struct kprf_tally *old)
{
    uint64_t shortest = UINT64_MAX, longest = 0;

    for (unsigned page = 0; page < KPRF_BUCKET_PAGES; page++) {
        const struct kprf_buckets *buckets =
            record_at(after, KPRF_SECTION_BUCKETS, tally->pages[page]);
        for (unsigned i = 0; buckets && i < KPRF_BUCKETS_PER_PAGE; i++)
            if (buckets->calls[i]) {
                longest = middle_of(page * KPRF_BUCKETS_PER_PAGE + i);
                shortest = least(shortest, longest);
            }
    }
    if (shortest > longest || tally->lost_durations) {
        *tally = (struct kprf_tally){.min = UINT64_MAX};
        return;
    }
    uint64_t low = tally->min, high = tally->max;
    if (low >= old->min)
        tally->min = least(greatest(shortest, low), high);
    if (high <= old->max)
        tally->max = greatest(least(longest, high), tally->min);
    tally->self_max = least(tally->self_max, tally->max);
    tally->self_min = least(tally->self_min, least(tally->self_max, tally->min));
}

/* By function record: the tally that its ended threads share, or 0. */
static kprf_ref *find_shared_tallies(struct copy *after)
{
    kprf_ref *shared = allocate(after->records.sets[KPRF_SECTION_FUNCTIONS].count, sizeof *shared);

    for (struct cursor at = records_of(&after->records, KPRF_SECTION_TALLIES); cursor_next(&at);) {
        const struct kprf_tally *tally = at.record;
        uint32_t function =
            records_index_of(&after->records, KPRF_SECTION_FUNCTIONS, tally->function);
        if (function != NO_ID && !tally->thread)
            shared[function] = ref_of(&at);
    }
    return shared;
}

/* Finds the tally of `after` that holds the calls of one of `before`. */
static bool find_heir(struct copy *after, const kprf_ref *shared, const struct cursor *at,
                      struct cursor *heir)
{
    const struct kprf_tally *then = at->record;
    const struct kprf_tally *now = record_at(after, KPRF_SECTION_TALLIES, ref_of(at));
    uint32_t function = records_index_of(&after->records, KPRF_SECTION_FUNCTIONS, then->function);

    if (function == NO_ID)
        return false;
    bool has_stayed = now && now->function == then->function && now->thread == then->thread;
    return records_find(&after->records, KPRF_SECTION_TALLIES,
                        has_stayed ? ref_of(at) : shared[function], heir);
}

void subtract_durations(struct copies *copies)
{
    struct copy *after = &copies->after;

    count_pending_durations(&copies->before);
    count_pending_durations(after);
    if (copies->was_reset)
        return;
    kprf_ref *shared = find_shared_tallies(after);
    /* By tally: the extremes from before the window. `function` is 0 if there were none. */
    struct kprf_tally *old = allocate(after->records.sets[KPRF_SECTION_TALLIES].count, sizeof *old);
    for (struct cursor at = records_of(&copies->before.records, KPRF_SECTION_TALLIES);
         cursor_next(&at);) {
        const struct kprf_tally *then = at.record;
        struct cursor heir;
        if (then->min > then->max || !find_heir(after, shared, &at, &heir))
            continue;
        subtract_buckets(copies, heir.record, then);
        struct kprf_tally *extremes = &old[heir.index];
        extremes->min = extremes->function ? least(extremes->min, then->min) : then->min;
        extremes->max = greatest(extremes->max, then->max);
        extremes->function = then->function;
    }
    for (struct cursor at = records_of(&after->records, KPRF_SECTION_TALLIES); cursor_next(&at);)
        if (old[at.index].function)
            find_extremes(after, changeable(&at), &old[at.index]);
    free(old);
    free(shared);
}
