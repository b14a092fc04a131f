#include "record/kept.h"

#include "record/ring.h"

#define MOST_BYTES (UINT64_C(8) << 20)
#define PARTS_OF_CAP 8

/* kprf_kept.writer_state */
enum { NEXT };

static struct {
    struct pool pool;
    kprf_ref free;
    uint64_t bytes;
} records;

void kept_start(void)
{
    records.pool = (struct pool){.kind = (uint32_t)KPRF_SECTION_KEPT,
                                 .record_size = sizeof(struct kprf_kept),
                                 .rank = STORE_PATHS};
    records.free = 0;
    records.bytes = 0;
}

static void push(kprf_ref *list, struct kprf_kept *record)
{
    record->writer_state[NEXT] = *list;
    *list = store_ref(record);
}

static struct kprf_kept *pop(kprf_ref *link)
{
    struct kprf_kept *record = store_at(*link);

    *link = record->writer_state[NEXT];
    return record;
}

bool kept_has_room(void)
{
    static const struct kprf_kept blank;

    if (records.free || records.bytes >= MIN(MOST_BYTES, mapping.cap / PARTS_OF_CAP))
        return records.free;
    struct kprf_kept *record = store_add_to(&records.pool, &blank, sizeof blank);
    if (record) {
        records.bytes += sizeof blank;
        push(&records.free, record);
    }
    return record != NULL;
}

/* The record's events begin with number `first`, and it has those before `from`. */
static void fill(struct kprf_kept *record, const struct ring_state *ring, uint64_t first,
                 uint64_t from, uint64_t end)
{
    uint32_t index = (uint32_t)(from % ring->capacity);

    for (uint64_t number = from; number < end; number++) {
        record->events[number - first] = ring->events[index];
        index = index + 1 == ring->capacity ? 0 : index + 1;
    }
    store_release(&record->count, (uint32_t)(end - first));
}

uint64_t kept_add(struct kept *kept, const struct lane *lane, uint64_t first, uint64_t end)
{
    struct kprf_kept *record = pop(&records.free);

    record->lane = lane->ring.id;
    record->thread = lane->ring.record->thread;
    record->first = first = MAX(first, end - MIN(end, KPRF_KEPT_EVENTS));
    fill(record, &lane->ring, first, first, end);
    push(&kept->first, record);
    kept->records++;
    if (end == lane->ring.written)
        kept->latest = store_ref(record);
    return first;
}

bool kept_extend(struct kept *kept, const struct lane *lane, uint64_t first, uint64_t end)
{
    struct kprf_kept *record = store_at(kept->latest);

    uint64_t own_first = load_relaxed(&record->first);
    if (!kept->latest || record->lane != lane->ring.id || own_first + record->count != first ||
        end - own_first > KPRF_KEPT_EVENTS)
        return false;
    fill(record, &lane->ring, own_first, first, end);
    return true;
}

static void drop(struct kept *kept, kprf_ref *link)
{
    if (*link == kept->latest)
        kept->latest = 0;
    struct kprf_kept *record = pop(link);
    store_release(&record->count, 0);
    push(&records.free, record);
    kept->records--;
}

static bool has_slow_call(const struct kprf_kept *record, uint64_t slow_ticks)
{
    for (uint32_t i = 0; i < record->count; i++)
        if ((record->events[i].length & KPRF_RING_TICKS) >= slow_ticks)
            return true;
    return false;
}

void kept_shorten(struct kept *kept, uint64_t slow_ticks)
{
    enum { MOST_LOOKS = 16 };
    kprf_ref *link = &kept->first;

    for (unsigned looks = 0; *link && looks < MOST_LOOKS; looks++) {
        struct kprf_kept *record = store_at(*link);
        if (!has_slow_call(record, slow_ticks))
            break;
        link = &record->writer_state[NEXT];
    }
    drop(kept, *link ? link : &kept->first);
}

void kept_clear(struct kept *kept)
{
    while (kept->first)
        drop(kept, &kept->first);
}
