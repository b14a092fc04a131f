#include "features/allocations/history.h"

#include "base/heap.h"
#include "base/lock.h"
#include "base/resident.h"
#include "file/store.h"

#define FIRST_POINTS_A_SECOND 2000

void history_note_resident(struct kprf_alloc_kind *kind, uint64_t bytes)
{
    if (bytes > kind->resident_bytes) {
        kind->resident_bytes = bytes;
        kind->own_bytes = heap_size() + store_size();
    }
}

static struct kprf_alloc_point *point_at(kprf_ref ref)
{
    return store_at(ref);
}

/* A point that ends a long stretch stays, as it alone knows the level in that. */
static void thin_out(struct history *history)
{
    uint32_t kept = 0;
    uint64_t due = 0;

    history->gap_ticks *= 2;
    for (uint32_t i = 0; i < history->count; i++) {
        kprf_ref ref = history->points[i];
        if (point_at(ref)->tick < due) {
            store_release(&point_at(ref)->tick, 0);
            continue;
        }
        due = point_at(ref)->tick + history->gap_ticks;
        history->points[i] = history->points[kept];
        history->points[kept++] = ref;
    }
    history->count = kept;
}

static void find_largest(struct kprf_alloc_point *point)
{
    struct store_walk walk = {.kind = KPRF_SECTION_ALLOC_SITES};
    struct kprf_alloc_holding *largest = point->largest, *least = largest;
    uint64_t least_bytes = 0;

    for (const struct kprf_alloc_site *site; (site = store_next(&walk));) {
        if (site->live_bytes <= least_bytes || site->kind != point->kind)
            continue;
        *least = (struct kprf_alloc_holding){
            store_ref(site), (uint32_t)scale(site->live_bytes, UINT32_MAX, point->live_bytes)};
        for (struct kprf_alloc_holding *each = largest; each < largest + KPRF_ALLOC_POINT_SITES;
             each++)
            least = each->share < least->share ? each : least;
        least_bytes = scale(least->share, point->live_bytes, UINT32_MAX);
    }
}

void history_add(struct history *history, struct kprf_alloc_kind *kind, uint64_t now)
{
    const struct kprf_alloc_point blank = {0};

    lock_write();
    while (history->count == KPRF_ALLOC_POINTS && history->gap_ticks < UINT64_MAX / 4)
        thin_out(history);
    history->count = MIN(history->count, KPRF_ALLOC_POINTS - 1);
    kprf_ref *place = &history->points[history->count];
    struct kprf_alloc_point *point =
        *place ? point_at(*place) : store_add(KPRF_SECTION_ALLOC_POINTS, &blank, sizeof blank);
    if (point) {
        *point = (struct kprf_alloc_point){.live_bytes = kind->live_bytes, .kind = store_ref(kind)};
        if (point->live_bytes)
            find_largest(point);
        store_release(&point->tick, now);
        *place = store_ref(point);
        history->count++;
    }
    history_note_resident(kind, resident_most_quickly());
    if (!history->gap_ticks)
        history->gap_ticks = store_process->ticks_per_second / FIRST_POINTS_A_SECOND + 1;
    history->due_tick = point ? now + history->gap_ticks : UINT64_MAX;
    lock_release();
}

void history_clear(struct history *history)
{
    while (history->count)
        store_release(&point_at(history->points[--history->count])->tick, 0);
    history->due_tick = history->gap_ticks = 0;
}
