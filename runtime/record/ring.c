#include "record/ring.h"

#include "base/clock.h"
#include "base/heap.h"
#include "base/lock.h"
#include "record/feature.h"
#include "record/readings.h"
#include "record/rings.h"
#include "record/slowest.h"

/* Readings of the CPU clock come this many times in a slow call, but no closer than this. */
#define READINGS_IN_THRESHOLD 4
#define MOST_READINGS_A_SECOND 2000

static uint64_t threshold_ticks(void)
{
    uint64_t ticks = scale(rings_timeline->slow_ns, store_process->ticks_per_second, NS_PER_SECOND);

    return ticks ? MIN(ticks, KPRF_RING_TICKS) : rings_timeline->slow_ns ? 1 : KPRF_RING_TICKS;
}

static uint64_t least_reading_gap(void)
{
    return store_process->ticks_per_second / MOST_READINGS_A_SECOND;
}

/* The clock's rate places a killed process's calls beside those of others, so it is measured
 * again each time that the process has become twice as old. */
static void refine_rate(uint64_t now)
{
    static uint64_t measured_at;
    uint64_t last = load_relaxed(&measured_at), start = store_process->start_tick;

    if (now <= start || (last > start && now - start < 2 * (last - start)))
        return;
    shield_raise();
    store_release(&measured_at, now);
    store_release(&store_process->ticks_per_second, clock_rate());
    shield_lower();
}

static void begin_lap(struct lane *lane)
{
    struct ring_state *ring = &lane->ring;

    if (ring->may_grow && ring->written >= ring->capacity)
        rings_grow(lane);
    uint64_t first = ring->written / ring->capacity * ring->capacity;
    ring->origin = (uintptr_t)ring_event(ring, first) - first * sizeof(struct kprf_ring_event);
    signal_fence();
    ring->lap_end = first + ring->capacity;
}

void ring_add(struct lane *lane, uint64_t start, uint64_t length, kprf_ref context)
{
    if (lane->ring.written >= lane->ring.lap_end)
        begin_lap(lane);
    ring_put(&lane->ring, start, length, context);
}

static void read_cpu_clock(struct lane *lane, const struct frame *frame, uint64_t start,
                           bool is_wanted)
{
    struct ring_state *ring = &lane->ring;
    struct reading now = readings_take();
    struct kprf_ring_event note;

    if (is_wanted && readings_describe(ring->readings, start, &now, &note))
        ring_add(lane, note.start, note.length, frame->target.context);
    readings_keep(ring->readings, &now, frame - 1);
    ring->due_tick = now.tick + MAX(threshold_ticks() / READINGS_IN_THRESHOLD, least_reading_gap());
}

static void put_piece(struct lane *lane, const struct frame *frame, uint64_t start, uint64_t ticks,
                      uint64_t earlier, bool has_ended)
{
    uint64_t end = start + ticks, returned = lane->ring.returned_tick;

    /* Its part before the loan is in the ring already. */
    if (start < returned && end >= returned) {
        earlier += returned - start;
        start = returned;
    }
    uint64_t flags = (earlier ? KPRF_RING_RESUMED : 0) | (has_ended ? 0 : KPRF_RING_SET_ASIDE);
    if (flags)
        ring_add(lane, frame->sp, MIN(earlier, KPRF_RING_TICKS) | KPRF_NOTE_PIECE,
                 frame->target.context);
    flags |= frame->function & TAG_PARTIAL ? KPRF_RING_PARTIAL : 0;
    ring_add(lane, start, MIN(end - start, KPRF_RING_TICKS) | flags, frame->target.context);
}

void ring_note_slowly(struct lane *lane, const struct frame *frame, uint64_t start, uint64_t total,
                      bool has_ended)
{
    struct ring_state *ring = &lane->ring;
    uint64_t earlier = frame->banked - total;

    refine_rate(start + total);
    uint64_t threshold = threshold_ticks();
    bool is_slow = has_ended && frame->banked >= threshold && !(frame->function & TAG_PARTIAL);
    bool wants_usage =
        is_slow && !earlier && start >= ring->returned_tick && total >= least_reading_gap();
    /* Another thread closes the frames of one that is gone. */
    if (ring->readings && lane->thread == this_lane->thread &&
        (wants_usage || start + total >= ring->due_tick))
        read_cpu_clock(lane, frame, start, wants_usage);
    if (is_slow)
        FEATURES_TELL(slow_call, (lane, frame, start));
    put_piece(lane, frame, start, total, earlier, has_ended);
    if (is_slow)
        slowest_offer(lane, frame, threshold);
    /* The fast path would take a start that a loan has moved for the true one. */
    ring->slow_ticks = ring->returned_tick ? 0 : threshold;
}

/* The hook that was pending during the loan was an exit, and read the clock after it. */
static void shorten_last(struct ring_state *ring, uint64_t since, uint64_t until)
{
    uint64_t number = ring->written - 1;
    struct kprf_ring_event *last = ring_event(ring, number);

    if (!ring->written || (last->length & KPRF_RING_NOTE) || last->start > since ||
        last->start + (last->length & KPRF_RING_TICKS) < until)
        return;
    last->length = (last->length & ~KPRF_RING_TICKS) | (since - last->start);
    last->check =
        kprf_ring_hash(ring->id, last->start, last->length, last->context) + (uint32_t)number;
}

void ring_note_absence(struct lane *lane, const struct absence *absence)
{
    uint64_t since = lane->ring.left_tick;

    if (!lane->ring.is_on)
        return;
    shorten_last(&lane->ring, since, absence->until);
    for (const struct frame *frame = lane->top; frame > lane->stack->frames; frame--)
        if (frame->start && frame->start < since)
            put_piece(lane, frame, frame->start, since - frame->start,
                      frame->function & TAG_RESUMED ? frame->banked : 0, false);
    lane->ring.returned_tick = absence->until;
    lane->ring.slow_ticks = 0;
}

static void begin(struct lane *lane)
{
    struct ring_state *ring = &lane->ring;

    ring->was_refused = !rings_give(lane);
    if (ring->was_refused)
        return;
    ring->readings = rings_timeline->slow_ns ? heap_alloc(sizeof *ring->readings) : NULL;
    ring->due_tick = ring->readings ? 0 : UINT64_MAX;
    ring->slow_ticks = threshold_ticks();
    ring->is_on = true;
}

void ring_attach(struct lane *lane)
{
    struct ring_state *ring = &lane->ring;

    if (!rings_timeline || !lane->is_recording || !lane->reads_clock || ring->was_refused)
        return;
    lock_write();
    if (!ring->is_on)
        begin(lane);
    if (ring->readings) {
        /* The lane may have gone to another thread, with another CPU clock. */
        struct reading now = readings_take();
        readings_keep(ring->readings, &now, lane->stack->frames);
    }
    lock_release();
}

void ring_detach(struct lane *lane)
{
    if (!lane->ring.is_on)
        return;
    heap_free(lane->ring.readings, sizeof *lane->ring.readings);
    rings_retire(lane->ring.record);
}
