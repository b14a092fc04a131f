/* One stall makes all the calls around it slow. They share one place, whose `cause` is the
 * innermost of them, and which grows outwards as each ends. Places are shared out among causes, so
 * that a thread that idles for seconds at a time cannot take them all. */
#include "record/slowest.h"

#include <string.h>

#include "base/lock.h"
#include "record/kept.h"
#include "record/ring.h"

#define PLACES 256
#define NO_PLACE PLACES
#define MOST_EVENTS 32768
/* One of KPRF_TIME's functions gets this many places for each of another's. */
#define PINNED_WEIGHT 4

struct claim {
    uint64_t ticks;
    kprf_ref cause; /* a function */
    bool is_pinned;
};

static struct {
    struct place {
        struct claim claim;
        uint64_t worth;
        uint64_t serial; /* new for each call that takes it */
        struct kept kept;
    } places[PLACES];
    uint32_t used;
} slowest;

static uint64_t serials;

void slowest_start(void)
{
    /* Not touching it keeps its pages out of a process that has no slow calls. */
    if (slowest.used)
        memset(&slowest, 0, sizeof slowest);
    kept_start();
}

void slowest_clear(void)
{
    for (uint32_t i = 0; i < slowest.used; i++) {
        kept_clear(&slowest.places[i].kept);
        slowest.places[i] = (struct place){0};
    }
    slowest.used = 0;
}

/* To get twice the places, a cause's calls must be sixteen times as long. */
static uint64_t worth_of(struct claim claim, uint64_t peers)
{
    enum { FRACTION_BITS = 24 };

    peers = claim.is_pinned ? (peers + PINNED_WEIGHT - 1) / PINNED_WEIGHT : peers;
    return (MIN(claim.ticks, UINT64_MAX >> FRACTION_BITS) << FRACTION_BITS) /
           (peers * peers * peers * peers);
}

static void revalue(kprf_ref cause)
{
    uint64_t peers = 0;

    for (uint32_t i = 0; i < slowest.used; i++)
        peers += slowest.places[i].claim.cause == cause;
    for (uint32_t i = 0; peers && i < slowest.used; i++)
        if (slowest.places[i].claim.cause == cause)
            slowest.places[i].worth = worth_of(slowest.places[i].claim, peers);
}

static void set_claim(struct place *place, struct claim claim)
{
    kprf_ref former = place->claim.cause;

    place->claim = claim;
    revalue(former);
    revalue(claim.cause);
}

/* The place that a claim should take, or NO_PLACE. Without the lock, the answer is only a hint. */
static uint32_t choose_place(struct claim claim)
{
    uint32_t peers = 0, shortest_peer = NO_PLACE, cheapest = NO_PLACE;
    uint32_t used = load_relaxed(&slowest.used);
    uint64_t least_worth = UINT64_MAX;

    if (used < PLACES)
        return used;
    for (uint32_t i = 0; i < PLACES; i++) {
        const struct place *place = &slowest.places[i];
        if (place->claim.cause == claim.cause) {
            peers++;
            shortest_peer = place->claim.ticks < claim.ticks ? i : shortest_peer;
            claim.ticks = MIN(claim.ticks, place->claim.ticks);
        } else if (place->worth < least_worth) {
            least_worth = place->worth;
            cheapest = i;
        }
    }
    return least_worth < worth_of(claim, peers + 1) ? cheapest : shortest_peer;
}

/* When all records are in use, the call that has the most gives one up. */
static bool make_room(const struct place *needy, uint64_t slow_ticks)
{
    struct place *largest = slowest.places;

    if (kept_has_room())
        return true;
    for (uint32_t i = 1; i < slowest.used; i++)
        if (slowest.places[i].kept.records > largest->kept.records)
            largest = &slowest.places[i];
    if (largest->kept.records <= needy->kept.records + 1)
        return false;
    kept_shorten(&largest->kept, slow_ticks);
    return true;
}

/* The newest go first, as the call itself is the last. */
static void copy(struct place *place, const struct lane *lane, uint64_t first, uint64_t end,
                 uint64_t slow_ticks)
{
    first = MAX(first, MAX(ring_oldest(&lane->ring), end - MIN(end, MOST_EVENTS)));
    if (first >= end || kept_extend(&place->kept, lane, first, end))
        return;
    while (first < end && make_room(place, slow_ticks))
        end = kept_add(&place->kept, lane, first, end);
}

static kprf_ref function_in(kprf_ref context)
{
    return context ? ((const struct kprf_context *)store_at(context))->function : 0;
}

static uint64_t ticks_of(const struct kprf_ring_event *event)
{
    return event->length & KPRF_RING_TICKS;
}

/* Goes back from event `from` over all that began within a call. If the call was resumed, `note`
 * leads to its earlier pieces. Returns the number of the last event before those, which shows the
 * reader that none is missing. */
static uint64_t find_first(const struct ring_state *ring, uint64_t from, uint64_t start,
                           const struct kprf_ring_event *note)
{
    uint64_t oldest = MAX(ring_oldest(ring), from - MIN(from, MOST_EVENTS)), number = from;

    for (; number > oldest; number--) {
        const struct kprf_ring_event *event = ring_event(ring, number);
        if (event->length & KPRF_RING_NOTE)
            continue;
        if (!note && event->start < start)
            break;
        if (!note || !(event->length & KPRF_RING_SET_ASIDE))
            continue;
        const struct kprf_ring_event *its_note = ring_event(ring, number - 1);
        if (its_note->start == note->start &&
            ticks_of(its_note) + ticks_of(event) == ticks_of(note)) {
            note = ticks_of(its_note) ? its_note : NULL;
            start = event->start;
        }
    }
    return number;
}

/* Copies what the place lacks of the call that has just ended. */
static void fill_place(struct lane *lane, struct place *place, bool has_inner, uint64_t slow_ticks)
{
    struct ring_state *ring = &lane->ring;
    uint64_t end = ring->written;
    const struct kprf_ring_event *call = ring_event(ring, end - 1);
    const struct kprf_ring_event *note =
        call->length & KPRF_RING_RESUMED ? ring_event(ring, end - 2) : NULL;
    uint64_t from = has_inner && !note ? ring->slow.first : end - 1;
    uint64_t first = find_first(ring, from, call->start, note);

    if (has_inner) {
        copy(place, lane, ring->slow.last + 1, end, slow_ticks);
        if (place->kept.records < MOST_EVENTS / KPRF_KEPT_EVENTS)
            copy(place, lane, first, ring->slow.first, slow_ticks);
    } else {
        copy(place, lane, first, end, slow_ticks);
    }
    ring->slow.first = first;
    ring->slow.last = end - 1;
    /* Handlers that interrupted a hook have rings of their own. */
    for (const struct lane *inner = lane->inner; inner; inner = inner->inner) {
        end = inner->ring.is_on ? inner->ring.written : 0;
        if (end && ring_event(&inner->ring, end - 1)->start >= call->start)
            copy(place, inner, find_first(&inner->ring, end - 1, call->start, NULL), end,
                 slow_ticks);
    }
}

static uint32_t flags_of(kprf_ref function)
{
    return function ? ((const struct kprf_function *)store_at(function))->flags : 0;
}

/* Whether the latest slow call was within this one, and most of it. */
static bool is_around_latest(const struct ring_state *ring, uint64_t ticks)
{
    const struct kprf_ring_event *call = ring_event(ring, ring->written - 1);
    uint64_t end = call->start + ticks_of(call);

    return ring->slow.start + ticks >= end && ring->slow.ticks >= ticks / 2;
}

/* The place of the lane's latest slow call, unless another call has taken it since. */
static struct place *latest_place(const struct ring_state *ring)
{
    struct place *place = &slowest.places[ring->slow.place];

    return ring->slow.serial && load_relaxed(&place->serial) == ring->slow.serial ? place : NULL;
}

static struct place *take_place(struct claim claim)
{
    uint32_t index = choose_place(claim);

    if (index == NO_PLACE)
        return NULL;
    struct place *place = &slowest.places[index];
    slowest.used = MAX(slowest.used, index + 1);
    kept_clear(&place->kept);
    place->serial = ++serials;
    set_claim(place, claim);
    return place;
}

static void keep(struct lane *lane, struct claim claim, bool is_around, uint64_t slow_ticks)
{
    struct ring_state *ring = &lane->ring;

    lock_write();
    struct place *inner = is_around ? latest_place(ring) : NULL;
    struct place *place = inner ? inner : take_place(claim);
    if (inner && !inner->claim.is_pinned)
        set_claim(inner, claim);
    if (place) {
        fill_place(lane, place, inner != NULL, slow_ticks);
        ring->slow.place = (uint32_t)(place - slowest.places);
    }
    ring->slow.serial = place ? place->serial : 0;
    lock_release();
}

void slowest_offer(struct lane *lane, const struct frame *frame, uint64_t slow_ticks)
{
    struct ring_state *ring = &lane->ring;
    kprf_ref function = function_in(frame->target.context);
    struct claim claim = {frame->banked, function, flags_of(function) & KPRF_FUNCTION_PINNED};
    bool is_around = is_around_latest(ring, claim.ticks);

    /* A rare helper and an idle thread may well sleep in the same function of libc's. */
    if (flags_of(function) & KPRF_FUNCTION_WAIT)
        claim.cause = function_in(frame[-1].target.context);
    else if (is_around && !claim.is_pinned)
        claim.cause = ring->slow.cause;
    if ((is_around && latest_place(ring)) || choose_place(claim) != NO_PLACE)
        keep(lane, claim, is_around, slow_ticks);
    else
        ring->slow.serial = 0;
    ring->slow.start = ring_event(ring, ring->written - 1)->start;
    ring->slow.ticks = claim.ticks;
    ring->slow.cause = claim.cause;
}
