/* Performance counters. */
#include "load/recording/recording.h"

static void read_event_counts(struct recording *recording, const uint32_t *events, size_t count)
{
    struct records *records = &recording->records;
    struct cursor context;

    for (struct cursor at = records_of(records, KPRF_SECTION_EVENT_COUNTS); cursor_next(&at);) {
        const struct kprf_event_counts *record = at.record;
        size_t stored = (at.section->record_size - sizeof *record) / sizeof *record->values;
        if (!records_find(records, KPRF_SECTION_CONTEXTS, record->context, &context) ||
            ((const struct kprf_context *)context.record)->flags & KPRF_CONTEXT_IDLE)
            continue;
        for (size_t i = 0; i < least(count, stored); i++)
            if (events[i] != NO_ID)
                charge_place(recording, recording->places[context.index],
                             METRIC_FIRST_EVENT + events[i], record->values[i]);
    }
}

void read_events(struct recording *recording)
{
    struct records *records = &recording->records;
    uint32_t events[MAX_EVENTS]; /* NO_ID for one that has no counts */
    size_t count = 0;

    for (struct cursor at = records_of(records, KPRF_SECTION_EVENTS);
         count < MAX_EVENTS && cursor_next(&at);) {
        const struct kprf_event *record = at.record;
        struct event event = {records_short_string(records, record->name),
                              records_short_string(records, record->reason), record->source,
                              record->gaps != 0, record->scaled != 0};
        uint32_t id = profile_add_event(recording->profile, &event);
        events[count++] = record->source == KPRF_EVENT_UNAVAILABLE ? NO_ID : id;
    }
    read_event_counts(recording, events, count);
}
