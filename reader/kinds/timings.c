/* Each function's shortest and longest call, and its histogram. */
#include <stdlib.h>

#include "load/recording/window.h"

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

static void read_spreads(struct recording *recording)
{
    struct spans pending = pending_buckets(&recording->records);

    for (struct cursor at = records_of(&recording->records, KPRF_SECTION_TALLIES);
         recording->profile->time_basis == TIME_WALL && cursor_next(&at);)
        read_spread(recording, &at, &pending);
    spans_free(&pending);
}

static void count_pending_durations(struct recording *copy)
{
    const struct image *image = copy->records.image;

    for (struct cursor at = records_of(&copy->records, KPRF_SECTION_THREADS); cursor_next(&at);) {
        struct kprf_thread *thread = changeable(&at);
        if (thread->pending_bucket && thread->pending_bucket < image->size / KPRF_REF_UNIT)
            ((uint64_t *)image->bytes)[thread->pending_bucket]++;
        thread->pending_bucket = 0;
    }
}

static void subtract_buckets(struct window *window, const struct kprf_tally *later,
                             const struct kprf_tally *earlier)
{
    for (size_t page = 0; page < KPRF_BUCKET_PAGES; page++) {
        struct kprf_buckets *now =
            record_at(&window->later, KPRF_SECTION_BUCKETS, later->pages[page]);
        const struct kprf_buckets *then =
            record_at(&window->earlier, KPRF_SECTION_BUCKETS, earlier->pages[page]);
        for (size_t i = 0; now && then && i < KPRF_BUCKETS_PER_PAGE; i++)
            TAKE_OFF(now, then, calls[i]);
    }
}

/* A tally's extremes before the window. */
struct extremes {
    bool are_known;
    uint64_t min, max;
};

/* An extreme that moved during the window is exact. The others come from the buckets that are left,
 * and for self times, which have no buckets, they are only bounds. */
static void find_extremes(struct records *later, struct kprf_tally *tally, struct extremes old)
{
    uint64_t shortest = UINT64_MAX, longest = 0;

    for (unsigned page = 0; page < KPRF_BUCKET_PAGES; page++) {
        const struct kprf_buckets *buckets =
            record_at(later, KPRF_SECTION_BUCKETS, tally->pages[page]);
        for (unsigned i = 0; buckets && i < KPRF_BUCKETS_PER_PAGE; i++)
            if (buckets->calls[i]) {
                longest = middle_of_bucket(page * KPRF_BUCKETS_PER_PAGE + i);
                shortest = least(shortest, longest);
            }
    }
    if (shortest > longest || tally->lost_durations) {
        tally->function = 0;
        return;
    }
    uint64_t low = tally->min, high = tally->max;
    if (low >= old.min)
        tally->min = least(greatest(shortest, low), high);
    if (high <= old.max)
        tally->max = greatest(least(longest, high), tally->min);
    tally->self_max = least(tally->self_max, tally->max);
    tally->self_min = least(tally->self_min, least(tally->self_max, tally->min));
}

/* By function record: the tally that its ended threads share, or 0. */
static kprf_ref *find_shared_tallies(struct records *records)
{
    kprf_ref *shared = allocate(records->sets[KPRF_SECTION_FUNCTIONS].count, sizeof *shared);

    for (struct cursor at = records_of(records, KPRF_SECTION_TALLIES); cursor_next(&at);) {
        const struct kprf_tally *tally = at.record;
        uint32_t function = records_index_of(records, KPRF_SECTION_FUNCTIONS, tally->function);
        if (function != NO_ID && !tally->thread)
            shared[function] = ref_of(&at);
    }
    return shared;
}

/* Finds the later tally that holds the calls of an earlier one. A thread that ends gives its
 * tallies to those of the process and frees its own, so these figures can move. */
static bool find_heir(struct records *later, const kprf_ref *shared, const struct cursor *at,
                      struct cursor *heir)
{
    const struct kprf_tally *then = at->record;
    const struct kprf_tally *now = record_at(later, KPRF_SECTION_TALLIES, ref_of(at));
    uint32_t function = records_index_of(later, KPRF_SECTION_FUNCTIONS, then->function);

    if (function == NO_ID)
        return false;
    bool has_stayed = now && now->function == then->function && now->thread == then->thread;
    return records_find(later, KPRF_SECTION_TALLIES, has_stayed ? ref_of(at) : shared[function],
                        heir);
}

static void subtract_durations(struct window *window)
{
    struct records *later = &window->later;
    kprf_ref *shared = find_shared_tallies(later);
    struct extremes *old = allocate(later->sets[KPRF_SECTION_TALLIES].count, sizeof *old);

    for (struct cursor at = records_of(&window->earlier, KPRF_SECTION_TALLIES), heir;
         !window->was_reset && cursor_next(&at);) {
        const struct kprf_tally *then = at.record;
        if (then->min > then->max || !find_heir(later, shared, &at, &heir))
            continue;
        subtract_buckets(window, heir.record, then);
        struct extremes *known = &old[heir.index];
        *known =
            (struct extremes){true, known->are_known ? least(known->min, then->min) : then->min,
                              greatest(known->max, then->max)};
    }
    for (struct cursor at = records_of(later, KPRF_SECTION_TALLIES); cursor_next(&at);)
        if (old[at.index].are_known)
            find_extremes(later, changeable(&at), old[at.index]);
    free(old);
    free(shared);
}

/* A timing also goes into its function's `timed_calls` and `spread`. */
static uint32_t add_timing(struct profile *profile, const void *record)
{
    const struct timing *timing = record;
    struct function *function = &profile->functions[timing->function];

    if (!timing->calls && !timing->spread.measured)
        return 0;
    uint32_t id =
        profile_store(profile, KIND_timing,
                      &(struct timing){timing->tree, timing->function, .calls = timing->calls});
    spread_add(&profile->timings[id].spread, &timing->spread);
    function->timed_calls = plus(function->timed_calls, timing->calls);
    spread_add(&function->spread, &timing->spread);
    return id;
}

static const struct kind bin_kind = {
    .name = "bins of timings",
    .size = sizeof(struct histogram_bin),
    .merged_section = 275,
    .fields = FIELDS(NUMBER(histogram_bin, ns, FIRST), NUMBER(histogram_bin, calls, FIRST)),
};

const struct kind timing_kind = {
    .name = "timings",
    .sections = SECTIONS({KPRF_SECTION_TALLIES, 104, NULL}, {KPRF_SECTION_BUCKETS, 256, NULL}),
    .read = read_spreads,
    .settle = count_pending_durations,
    .subtract = subtract_durations,
    KEPT_IN(timings, timing_count),
    .merged_section = 274,
    .fields =
        FIELDS(ID(timing, tree, tree, KEY | OPTIONAL), ID(timing, function, function, KEY | WEAK),
               OWNED(timing, spread.bins, spread.bin_count, &bin_kind),
               NUMBER(timing, spread.measured, FIRST), NUMBER(timing, spread.incomplete, FIRST),
               NUMBER(timing, calls, SUM), NUMBER(timing, spread.min, FIRST),
               NUMBER(timing, spread.max, FIRST), NUMBER(timing, spread.self_min, FIRST),
               NUMBER(timing, spread.self_max, FIRST), NUMBER(timing, spread.counted, LATER),
               NUMBER(timing, spread.spot_checks, LATER), NUMBER(timing, spread.stood_for, LATER)),
    .add = add_timing,
};
