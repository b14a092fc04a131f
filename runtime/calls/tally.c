#include "calls/tally.h"

#include <string.h>

#include "base/lock.h"

uint64_t tally_scan_of_one;

static const struct kprf_tally blank = {.min = UINT64_MAX, .self_min = UINT64_MAX};
static const struct kprf_buckets blank_page;

static struct {
    kprf_ref scratch, scratch_page;
    kprf_ref free, free_pages; /* lists, linked through `max` and the first bucket */
    struct map merged;
} tallies;

static kprf_ref add_record(enum kprf_section_kind kind, const void *record, size_t size)
{
    void *stored = store_add(kind, record, size);

    return stored ? store_ref(stored) : 0;
}

bool tally_start(void)
{
    struct kprf_tally scratch = blank;

    tally_scan_of_one = arch_scan_bits(1);
    memset(&tallies, 0, sizeof tallies);
    tallies.scratch_page = add_record(KPRF_SECTION_BUCKETS, &blank_page, sizeof blank_page);
    tallies.scratch = add_record(KPRF_SECTION_TALLIES, &scratch, sizeof scratch);
    return tallies.scratch && tallies.scratch_page;
}

kprf_ref tally_create(kprf_ref function)
{
    kprf_ref ref = tallies.free;

    if (ref)
        tallies.free = (kprf_ref)((struct kprf_tally *)store_at(ref))->max;
    else if (!(ref = add_record(KPRF_SECTION_TALLIES, &blank, sizeof blank)))
        return tallies.scratch;
    struct kprf_tally *tally = store_at(ref);
    *tally = blank;
    store_release(&tally->function, function);
    return ref;
}

static kprf_ref create_page(void)
{
    kprf_ref ref = tallies.free_pages;

    if (!ref)
        return add_record(KPRF_SECTION_BUCKETS, &blank_page, sizeof blank_page);
    struct kprf_buckets *page = store_at(ref);
    tallies.free_pages = (kprf_ref)page->calls[0];
    *page = blank_page;
    return ref;
}

bool tally_record(const struct lane *lane, kprf_ref ref, uint64_t total, uint64_t self)
{
    struct kprf_tally *tally = lane_at(lane, ref);
    uint64_t bucket = tally_bucket(total);
    kprf_ref *page = &tally->pages[bucket / KPRF_BUCKETS_PER_PAGE];
    bool is_new = !*page;

    if (is_new) {
        lock_write();
        kprf_ref created = tally->function ? create_page() : 0;
        tally->lost_durations |= !created;
        store_release(page, created ? created : tallies.scratch_page);
        lock_release();
    }
    ((struct kprf_buckets *)lane_at(lane, *page))->calls[bucket % KPRF_BUCKETS_PER_PAGE]++;
    tally_widen(tally, total, self);
    return is_new;
}

void tally_flush(struct kprf_thread *thread, bool keep)
{
    kprf_ref pending = thread->pending_bucket;

    thread->pending_bucket = tallies.scratch_page;
    if (pending && keep)
        ++*(uint64_t *)store_at(pending);
}

static void merge_page(kprf_ref *into, kprf_ref ref)
{
    if (!ref || ref == tallies.scratch_page)
        return;
    if (!*into) {
        *into = ref;
        return;
    }
    struct kprf_buckets *sum = store_at(*into), *page = store_at(ref);
    for (size_t i = 0; i < KPRF_BUCKETS_PER_PAGE; i++)
        sum->calls[i] += page->calls[i];
    page->calls[0] = tallies.free_pages;
    tallies.free_pages = ref;
}

void tally_merge(kprf_ref ref)
{
    struct kprf_tally *tally = store_at(ref);

    if (!ref || !tally->function)
        return;
    kprf_ref merged = (kprf_ref)map_get(&tallies.merged, tally->function);
    if (!merged) {
        map_put(&tallies.merged, tally->function, ref);
        return;
    }
    struct kprf_tally *sum = store_at(merged);
    sum->min = MIN(sum->min, tally->min);
    sum->max = MAX(sum->max, tally->max);
    sum->self_min = MIN(sum->self_min, tally->self_min);
    sum->self_max = MAX(sum->self_max, tally->self_max);
    sum->lost_durations |= tally->lost_durations;
    store_release(&tally->function, 0);
    for (size_t i = 0; i < KPRF_BUCKET_PAGES; i++)
        merge_page(&sum->pages[i], tally->pages[i]);
    *tally = (struct kprf_tally){.min = UINT64_MAX, .max = tallies.free};
    tallies.free = ref;
}

void tally_clear(struct kprf_tally *tally)
{
    if (!tally->function)
        return;
    tally->min = tally->self_min = UINT64_MAX;
    tally->max = tally->self_max = 0;
    for (size_t i = 0; i < KPRF_BUCKET_PAGES; i++)
        if (tally->pages[i])
            *(struct kprf_buckets *)store_at(tally->pages[i]) = blank_page;
}
