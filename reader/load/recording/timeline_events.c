/* Takes the sound events out of rings and kept records. */
#include <stdlib.h>

#include "load/recording/details.h"

#define NO_NUMBER UINT64_MAX
#define NOTE_KINDS (KPRF_NOTE_PIECE | KPRF_NOTE_USAGE)

/* Consecutive events of one lane. */
struct stretch {
    uint32_t thread; /* a record's index */
    uint64_t lane, first, count;
    /* Event n is record (n - origin) % capacity. */
    const unsigned char *records;
    uint64_t origin;
    uint32_t record_size, capacity;
    bool is_ring;
};

struct gathering {
    struct timeline_reading *reading;
    struct stretch *stretches;
    uint32_t stretch_count;
    bool is_damaged, is_short;
};

/* Where the reading of one lane has got to. */
struct lane_reading {
    struct history *history;
    uint64_t next;        /* the number that would leave no gap */
    uint64_t whole_since; /* NO_NUMBER until the first call after a gap */
    struct kprf_ring_event piece_note, usage_note;
};

static const struct kprf_ring_event *event_in(const struct stretch *stretch, uint64_t position)
{
    return (const void *)(stretch->records + position % stretch->capacity * stretch->record_size);
}

static uint32_t low_number(uint64_t lane, const struct kprf_ring_event *event)
{
    return event->check - kprf_ring_hash(lane, event->start, event->length, event->context);
}

/* A torn event gives a number at random, which its neighbours do not follow. */
static uint64_t number_in(const struct stretch *ring, uint64_t written, uint64_t position)
{
    const struct kprf_ring_event *event = event_in(ring, position);
    int32_t ahead = (int32_t)(low_number(ring->lane, event) - (uint32_t)written);
    uint64_t number = written + (uint64_t)(int64_t)ahead;

    return event->context && number < NUMBER_MAX &&
                   number % ring->capacity == position % ring->capacity
               ? number
               : NO_NUMBER;
}

static bool follows(uint64_t number, uint64_t before)
{
    return before != NO_NUMBER && number == before + 1;
}

/* A writer that is gone stopped at `written`, or just after. One that runs may have gone round the
 * ring while it was copied, and then the longest run of events is the best. */
static void choose_run(struct stretch *ring, uint64_t written, bool was_running)
{
    uint64_t length = 0, before = NO_NUMBER;

    ring->first = written;
    /* Twice round, as a run may go on past the ring's end. */
    for (uint64_t position = 0; position < 2 * (uint64_t)ring->capacity; position++) {
        uint64_t number = number_in(ring, written, position);
        length = follows(number, before) ? length + 1 : number != NO_NUMBER;
        before = number;
        bool is_latest = number != NO_NUMBER && written - number <= 1;
        if (length > ring->count && (is_latest || (was_running && length > 1))) {
            ring->first = number + 1 - length;
            ring->count = length;
        }
    }
}

static void add_ring(struct gathering *gathering, const struct kprf_ring *ring)
{
    struct timeline_reading *reading = gathering->reading;
    struct records *records = &reading->recording->records;
    uint32_t thread = records_index_of(records, KPRF_SECTION_THREADS, ring->thread);
    struct cursor events;

    if (thread == NO_ID ||
        !records_find(records, KPRF_SECTION_RING_EVENTS, ring->events, &events) ||
        (uint64_t)ring->events * KPRF_REF_UNIT != events.section->offset)
        return;
    struct stretch stretch = {thread,
                              ring->lane,
                              .records = events.record,
                              .record_size = events.section->record_size,
                              .capacity = events.section->count,
                              .is_ring = true};
    choose_run(&stretch, ring->written, reading->was_running);
    APPEND(gathering->stretches, gathering->stretch_count, stretch);
    /* A kill may tear the event that was replacing the oldest. */
    gathering->is_damaged |= stretch.count < least(ring->written, stretch.capacity - 1);
    gathering->is_short |= ring->is_short && ring->written > stretch.capacity;
}

static void add_rings(struct gathering *gathering)
{
    struct lookup seen = {0};

    for (struct cursor at = records_of(&gathering->reading->recording->records, KPRF_SECTION_RINGS);
         cursor_next(&at);) {
        const struct kprf_ring *ring = at.record;
        if (ring->lane &&
            lookup_add(&seen, &ring->events, sizeof ring->events, at.index) == at.index)
            add_ring(gathering, ring);
    }
    lookup_clear(&seen);
}

static void add_kept(struct gathering *gathering)
{
    struct records *records = &gathering->reading->recording->records;

    for (struct cursor at = records_of(records, KPRF_SECTION_KEPT); cursor_next(&at);) {
        const struct kprf_kept *kept = at.record;
        uint32_t thread =
            kept->count ? records_index_of(records, KPRF_SECTION_THREADS, kept->thread) : NO_ID;
        if (thread != NO_ID && kept->first < NUMBER_MAX)
            APPEND(gathering->stretches, gathering->stretch_count,
                   (struct stretch){thread, kept->lane, kept->first,
                                    least(kept->count, KPRF_KEPT_EVENTS),
                                    (const unsigned char *)kept->events, kept->first,
                                    sizeof *kept->events, KPRF_KEPT_EVENTS, false});
    }
}

static int compare_stretches(const void *left, const void *right)
{
    const struct stretch *a = left, *b = right;

    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    return a->lane != b->lane ? COMPARE(a->lane, b->lane) : COMPARE(a->first, b->first);
}

bool name_piece(struct recording *recording, kprf_ref context, const struct kprf_thread *thread,
                struct call_piece *piece)
{
    struct cursor at;

    if (!records_find(&recording->records, KPRF_SECTION_CONTEXTS, context, &at))
        return false;
    struct place place = recording->places[at.index];
    piece->function = place.function;
    piece->context = place.context;
    piece->record = context;
    piece->usage = piece->previous = NO_ID;
    return recording->records.image->bytes + (size_t)at.section->owner * KPRF_REF_UNIT ==
               (const unsigned char *)thread &&
           has_own_function(at.record) && place.function != NO_ID &&
           !recording->continues[at.index];
}

static uint32_t flags_of(uint64_t length)
{
    return (length & KPRF_RING_SET_ASIDE ? CALL_SET_ASIDE : 0U) |
           (length & (KPRF_RING_RESUMED | KPRF_RING_PARTIAL) ? CALL_CONTINUED : 0U) |
           (length & KPRF_RING_PARTIAL ? PIECE_PARTIAL : 0U);
}

static void take_call(struct recording *recording, struct lane_reading *lane,
                      const struct kprf_ring_event *event)
{
    struct history *history = lane->history;
    struct call_piece piece = {least(event->start, NUMBER_MAX),
                               plus(event->start, event->length & KPRF_RING_TICKS),
                               .flags = flags_of(event->length)};

    if (lane->whole_since == NO_NUMBER)
        lane->whole_since = piece.end;
    piece.whole_since = lane->whole_since;
    if (!name_piece(recording, event->context, history->thread, &piece))
        return;
    if (lane->piece_note.context == event->context &&
        (event->length & (KPRF_RING_SET_ASIDE | KPRF_RING_RESUMED))) {
        piece.stack = lane->piece_note.start;
        piece.earlier = lane->piece_note.length & KPRF_RING_TICKS;
        piece.flags |= PIECE_NOTED;
    } else if (event->length & KPRF_RING_RESUMED) {
        piece.flags |= PIECE_PARTIAL;
    }
    if (lane->usage_note.context == event->context) {
        piece.usage = history->usage_count;
        APPEND(history->usages, history->usage_count, lane->usage_note);
    }
    APPEND(history->pieces, history->piece_count, piece);
}

static void take_stretch(struct recording *recording, struct lane_reading *lane,
                         const struct stretch *stretch)
{
    for (uint64_t number = greatest(stretch->first, lane->next);
         number < stretch->first + stretch->count; number++) {
        const struct kprf_ring_event *event = event_in(stretch, number - stretch->origin);
        if (low_number(stretch->lane, event) != (uint32_t)number)
            continue;
        bool is_next = number == lane->next;
        if (!is_next)
            *lane = (struct lane_reading){lane->history, .whole_since = NO_NUMBER};
        lane->next = number + 1;
        if ((event->length & NOTE_KINDS) == KPRF_NOTE_PIECE) {
            lane->piece_note = *event;
        } else if ((event->length & NOTE_KINDS) == KPRF_NOTE_USAGE) {
            lane->usage_note = *event;
        } else if ((event->length & NOTE_KINDS) == KPRF_NOTE_DETAIL) {
            details_take_note(lane->history, event, is_next);
        } else if (!(event->length & KPRF_RING_NOTE)) {
            take_call(recording, lane, event);
            lane->piece_note.context = lane->usage_note.context = 0;
        }
    }
}

static void take_stretches(const struct gathering *gathering)
{
    struct lane_reading lane = {0};

    for (uint32_t i = 0; i < gathering->stretch_count; i++) {
        const struct stretch *stretch = &gathering->stretches[i];
        struct history *history = &gathering->reading->histories[stretch->thread];
        if (lane.history != history || stretch[-1].lane != stretch->lane)
            lane = (struct lane_reading){.history = history};
        take_stretch(gathering->reading->recording, &lane, stretch);
        if (stretch->is_ring) {
            bool is_lost = stretch->first && !stretch->count;
            history->has_ring = true;
            history->since = greatest(history->since, is_lost ? NO_NUMBER : lane.whole_since);
        }
    }
}

void read_ring_events(struct timeline_reading *reading)
{
    struct recording *recording = reading->recording;
    struct gathering gathering = {.reading = reading};

    add_rings(&gathering);
    add_kept(&gathering);
    if (gathering.stretches)
        qsort(gathering.stretches, gathering.stretch_count, sizeof *gathering.stretches,
              compare_stretches);
    take_stretches(&gathering);
    details_take_open(reading);
    free(gathering.stretches);
    if (gathering.is_damaged && !reading->was_running)
        profile_warn(recording->profile,
                     "The timeline in %s is damaged, so it lacks the calls before the damage.",
                     recording->records.image->path);
    if (gathering.is_short || reading->settings.rings_refused)
        profile_warn(recording->profile,
                     "Timelines may take half of KPRF_MAX_SIZE, so some threads have less than "
                     "KPRF_TIMELINE asks, or none. Raise KPRF_MAX_SIZE.");
}
