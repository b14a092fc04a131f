#include "record/spread.h"

#include <string.h>

#include "base/lock.h"

uint64_t spread_scan_of_one;

static const struct kprf_tally blank = {.min = UINT64_MAX, .self_min = UINT64_MAX};
static const struct kprf_buckets blank_page;

static struct {
    kprf_ref scratch, scratch_page;
    kprf_ref free, free_pages; /* lists, linked through `max` and the first bucket */
    struct map merged, shared; /* by function */
} spreads;

static kprf_ref add_record(enum kprf_section_kind kind, const void *record, size_t size)
{
    void *stored = store_add(kind, record, size);

    return stored ? store_ref(stored) : 0;
}

bool spread_start(void)
{
    struct kprf_tally scratch = blank;

    spread_scan_of_one = arch_scan_bits(1);
    memset(&spreads, 0, sizeof spreads);
    spreads.scratch_page = add_record(KPRF_SECTION_BUCKETS, &blank_page, sizeof blank_page);
    spreads.scratch = add_record(KPRF_SECTION_TALLIES, &scratch, sizeof scratch);
    return spreads.scratch && spreads.scratch_page;
}

static kprf_ref create(kprf_ref function, kprf_ref thread)
{
    kprf_ref ref = spreads.free;

    if (ref)
        spreads.free = (kprf_ref)((struct kprf_tally *)store_at(ref))->max;
    else if (!(ref = add_record(KPRF_SECTION_TALLIES, &blank, sizeof blank)))
        return spreads.scratch;
    struct kprf_tally *spread = store_at(ref);
    *spread = blank;
    spread->thread = thread;
    store_release(&spread->function, function);
    return ref;
}

/* A spread is many times the size of a context. So once the profile is half full, threads share
 * a function's spread, which leaves room to count their calls. They may then overwrite each other's
 * durations. */
kprf_ref spread_create(kprf_ref function, kprf_ref thread)
{
    if (store_size() < mapping.cap / 2)
        return create(function, thread);
    kprf_ref ref = (kprf_ref)map_get(&spreads.shared, function);
    if (ref) {
        struct kprf_tally *spread = store_at(ref);
        if (spread->thread != thread) {
            spread->thread = 0;
            spread->lost_durations = true;
        }
    } else if ((ref = create(function, thread)) != spreads.scratch) {
        map_put(&spreads.shared, function, ref);
    }
    return ref;
}

static kprf_ref create_page(void)
{
    kprf_ref ref = spreads.free_pages;

    /* The last of the room is for counts. */
    if (!ref && !store_has_room(STORE_PATHS))
        return 0;
    if (!ref)
        return add_record(KPRF_SECTION_BUCKETS, &blank_page, sizeof blank_page);
    struct kprf_buckets *page = store_at(ref);
    spreads.free_pages = (kprf_ref)page->calls[0];
    *page = blank_page;
    return ref;
}

static bool add_to_bucket(const struct lane *lane, struct kprf_tally *spread, uint64_t total,
                          uint64_t calls)
{
    uint64_t bucket = spread_bucket(total);
    kprf_ref *page = &spread->pages[bucket / KPRF_BUCKETS_PER_PAGE];
    bool is_new = !*page;

    if (is_new) {
        lock_write();
        /* Another thread that shares the spread may have come first. */
        kprf_ref created = *page || !spread->function ? *page : create_page();
        spread->lost_durations |= !created;
        store_release(page, created ? created : spreads.scratch_page);
        lock_release();
    }
    ((struct kprf_buckets *)lane_at(lane, *page))->calls[bucket % KPRF_BUCKETS_PER_PAGE] += calls;
    return is_new;
}

bool spread_record(const struct lane *lane, kprf_ref ref, uint64_t total, uint64_t self)
{
    struct kprf_tally *spread = lane_at(lane, ref);
    bool is_new = add_to_bucket(lane, spread, total, 1);

    spread_widen(spread, total, self);
    return is_new;
}

void spread_record_spot(const struct lane *lane, kprf_ref ref, uint64_t total, uint64_t calls)
{
    struct kprf_tally *spread = lane_at(lane, ref);

    add_to_bucket(lane, spread, total, calls);
    spread->min = MIN(spread->min, total);
    spread->max = MAX(spread->max, total);
}

void spread_flush(struct kprf_thread *thread, bool keep)
{
    kprf_ref pending = thread->pending_bucket;

    thread->pending_bucket = spreads.scratch_page;
    if (pending && keep)
        ++*(uint64_t *)store_at(pending);
}

static void merge_page(kprf_ref *into, kprf_ref ref)
{
    if (!ref || ref == spreads.scratch_page)
        return;
    if (!*into) {
        *into = ref;
        return;
    }
    struct kprf_buckets *sum = store_at(*into), *page = store_at(ref);
    for (size_t i = 0; i < KPRF_BUCKETS_PER_PAGE; i++)
        sum->calls[i] += page->calls[i];
    page->calls[0] = spreads.free_pages;
    spreads.free_pages = ref;
}

void spread_merge(kprf_ref ref)
{
    struct kprf_tally *spread = store_at(ref);

    if (!ref || !spread->function || map_get(&spreads.shared, spread->function) == ref)
        return;
    spread->thread = 0;
    kprf_ref merged = (kprf_ref)map_get(&spreads.merged, spread->function);
    if (!merged) {
        map_put(&spreads.merged, spread->function, ref);
        return;
    }
    struct kprf_tally *sum = store_at(merged);
    sum->min = MIN(sum->min, spread->min);
    sum->max = MAX(sum->max, spread->max);
    sum->self_min = MIN(sum->self_min, spread->self_min);
    sum->self_max = MAX(sum->self_max, spread->self_max);
    sum->lost_durations |= spread->lost_durations;
    store_release(&spread->function, 0);
    for (size_t i = 0; i < KPRF_BUCKET_PAGES; i++)
        merge_page(&sum->pages[i], spread->pages[i]);
    *spread = (struct kprf_tally){.min = UINT64_MAX, .max = spreads.free};
    spreads.free = ref;
}

void spread_clear(struct kprf_tally *spread)
{
    if (!spread->function)
        return;
    spread->min = spread->self_min = UINT64_MAX;
    spread->max = spread->self_max = 0;
    for (size_t i = 0; i < KPRF_BUCKET_PAGES; i++)
        if (spread->pages[i])
            *(struct kprf_buckets *)store_at(spread->pages[i]) = blank_page;
}
