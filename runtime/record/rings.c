/* The first threads get a full ring at once. Later ones start with a small ring, so that idle and
 * short-lived threads cost little, and move to a full one when that fills. */
#include "record/rings.h"

#include <string.h>

#include "base/lock.h"

#define EVENT_SIZE sizeof(struct kprf_ring_event)
#define SMALL_CAPACITY 340
#define FULL_AT_ONCE 8

enum size { SMALL, FULL, SIZES };

/* kprf_ring.writer_state */
enum { NEXT_RETIRED, CAPACITY };

/* By size: how many ended threads keep their ring, and the sixteenths of the cap that all rings
 * may have taken when one is made. */
static const uint32_t most_retired[SIZES] = {[SMALL] = 256, [FULL] = 16};
static const uint64_t sixteenths[SIZES] = {[SMALL] = 9, [FULL] = 8};

struct kprf_timeline *rings_timeline;

static struct {
    uint64_t lanes, bytes;
    uint32_t capacity[SIZES];
    struct queue {
        struct kprf_ring *oldest, *newest;
        uint32_t length;
    } retired[SIZES];
} rings;

void rings_start(uint64_t ring_bytes, uint64_t slow_ns)
{
    const struct kprf_timeline timeline = {.ring_bytes = ring_bytes, .slow_ns = slow_ns};

    memset(&rings, 0, sizeof rings);
    rings.capacity[FULL] = (uint32_t)((ring_bytes + EVENT_SIZE - 1) / EVENT_SIZE);
    rings.capacity[SMALL] = MIN(rings.capacity[FULL], SMALL_CAPACITY);
    rings_timeline = store_add((uint32_t)KPRF_SECTION_TIMELINE, &timeline, sizeof timeline);
}

static struct queue *queue_of(const struct kprf_ring *ring)
{
    return &rings.retired[ring->writer_state[CAPACITY] > rings.capacity[SMALL] ? FULL : SMALL];
}

void rings_retire(struct kprf_ring *ring)
{
    struct queue *queue = queue_of(ring);

    ring->writer_state[NEXT_RETIRED] = 0;
    if (queue->length++)
        queue->newest->writer_state[NEXT_RETIRED] = store_ref(ring);
    else
        queue->oldest = ring;
    queue->newest = ring;
}

/* It holds nothing, so it goes first. */
static void release(struct kprf_ring *ring)
{
    struct queue *queue = queue_of(ring);

    store_release(&ring->lane, 0);
    if (queue->length++)
        ring->writer_state[NEXT_RETIRED] = store_ref(queue->oldest);
    else
        queue->newest = ring;
    queue->oldest = ring;
}

static struct kprf_ring *reuse(struct queue *queue)
{
    struct kprf_ring *ring = queue->oldest;

    if (!queue->length)
        return NULL;
    queue->length--;
    queue->oldest = store_at((kprf_ref)ring->writer_state[NEXT_RETIRED]);
    rings_timeline->rings_reused += ring->lane && ring->written;
    store_release(&ring->lane, 0);
    return ring;
}

static uint32_t room_for(enum size size)
{
    uint64_t share = mapping.cap / 16 * sixteenths[size];

    return (uint32_t)MIN((share - MIN(share, rings.bytes)) / EVENT_SIZE, rings.capacity[size]);
}

static struct kprf_ring *create(uint32_t capacity)
{
    const struct pool shape = {
        .kind = (uint32_t)KPRF_SECTION_RING_EVENTS, .record_size = EVENT_SIZE, .rank = STORE_PATHS};
    struct kprf_section *section = store_section(&shape, capacity);

    if (!section)
        return NULL;
    store_release(&section->count, capacity);
    rings.bytes += capacity * EVENT_SIZE;
    const struct kprf_ring ring = {.events = store_ref(store_record(section, 0)),
                                   .writer_state[CAPACITY] = capacity};
    return store_add((uint32_t)KPRF_SECTION_RINGS, &ring, sizeof ring);
}

/* A ring of at least `least` events, or NULL. */
static struct kprf_ring *find(enum size size, uint32_t least)
{
    struct queue *queue = &rings.retired[size];
    uint32_t room = room_for(size);
    bool has_spare = queue->length && (queue->length > most_retired[size] || !queue->oldest->lane ||
                                       room < rings.capacity[size]);
    struct kprf_ring *ring = !has_spare && room >= least ? create(room) : NULL;

    return ring ? ring : reuse(queue);
}

/* The ring already holds the lane's events so far. */
static void hand_over(struct lane *lane, struct kprf_ring *ring)
{
    lane->ring.record = ring;
    lane->ring.capacity = (uint32_t)MAX(ring->writer_state[CAPACITY], 1);
    lane->ring.events = store_at(ring->events);
    lane->ring.lap_end = 0;
    ring->written = lane->ring.written;
    ring->thread = store_ref(lane->record);
    ring->is_short = !lane->ring.may_grow && lane->ring.capacity < rings.capacity[FULL];
    store_release(&ring->lane, lane->ring.id);
}

bool rings_give(struct lane *lane)
{
    bool has_sizes = rings.capacity[FULL] > rings.capacity[SMALL];
    bool is_early = has_sizes && !lane->outer && !lane->sibling && rings.lanes < FULL_AT_ONCE;
    struct kprf_ring *ring = is_early ? find(FULL, SMALL_CAPACITY + 1) : NULL;

    lane->ring.may_grow = has_sizes && !ring;
    if (!ring && !(ring = find(SMALL, MIN(rings.capacity[SMALL], SMALL_CAPACITY / 8)))) {
        rings_timeline->rings_refused++;
        return false;
    }
    lane->ring.id = scatter(++rings.lanes);
    hand_over(lane, ring);
    return true;
}

void rings_grow(struct lane *lane)
{
    lock_write();
    struct kprf_ring *small = lane->ring.record, *full = find(FULL, SMALL_CAPACITY + 1);
    lane->ring.may_grow = false;
    if (full) {
        memcpy(store_at(full->events), lane->ring.events, lane->ring.written * EVENT_SIZE);
        hand_over(lane, full);
        release(small);
    } else {
        small->is_short = true;
    }
    lock_release();
}
