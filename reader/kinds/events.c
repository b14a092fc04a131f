/* Performance counters. */
#include "load/recording/window.h"

static size_t values_in(const struct cursor *at)
{
    return (at->section->record_size - sizeof(struct kprf_event_counts)) / sizeof(uint64_t);
}

static void read_event_counts(struct recording *recording, const uint32_t *events, size_t count)
{
    struct records *records = &recording->records;
    struct cursor context;

    for (struct cursor at = records_of(records, KPRF_SECTION_EVENT_COUNTS); cursor_next(&at);) {
        const struct kprf_event_counts *record = at.record;
        if (!records_find(records, KPRF_SECTION_CONTEXTS, record->context, &context) ||
            ((const struct kprf_context *)context.record)->flags & KPRF_CONTEXT_IDLE)
            continue;
        for (size_t i = 0; i < least(count, values_in(&at)); i++)
            if (events[i] != NO_ID)
                charge_place(recording, recording->places[context.index],
                             METRIC_FIRST_EVENT + events[i], record->values[i]);
    }
}

static void read_events(struct recording *recording)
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

static void subtract_counts(struct window *window)
{
    for (struct cursor at = records_of(&window->later, KPRF_SECTION_EVENT_COUNTS);
         cursor_next(&at);) {
        struct kprf_event_counts *now = changeable(&at);
        const struct kprf_event_counts *then = earlier(window, &at);
        for (size_t i = 0; then && i < values_in(&at); i++)
            TAKE_OFF(now, then, values[i]);
    }
}

/* NO_ID past MAX_EVENTS. Marks the event's metric as recorded, unless it is unavailable. */
static uint32_t add_event(struct profile *profile, const void *record)
{
    struct event event = *(const struct event *)record;
    bool is_available = event.source != KPRF_EVENT_UNAVAILABLE;
    uint32_t id = 0;

    while (id < profile->event_count &&
           strcmp(profile->events[id].name, event.name ? event.name : "") != 0)
        id++;
    if (id == MAX_EVENTS)
        return NO_ID;
    if (id < profile->event_count)
        event.gaps |= is_available != (profile->events[id].source != KPRF_EVENT_UNAVAILABLE);
    if (is_available)
        profile_record(profile, METRIC_FIRST_EVENT + id);
    return profile_store(profile, KIND_event, &event);
}

const struct kind event_kind = {
    .name = "events",
    .sections = SECTIONS({KPRF_SECTION_EVENTS, 24, NULL}, {KPRF_SECTION_EVENT_COUNTS, 8, NULL}),
    .read = read_events,
    .subtract = subtract_counts,
    KEPT_IN(events, event_count),
    .merged_section = 262,
    .fields = FIELDS(TEXT(event, name, KEY | SHORT), TEXT(event, reason, OPTIONAL),
                     NUMBER(event, source, FIRST_KNOWN), NUMBER(event, gaps, ANY_BITS),
                     NUMBER(event, scaled, ANY_BITS)),
    .add = add_event,
};

/* One event's count in one context. A profile keeps these among its metrics. */
struct event_value {
    uint32_t context, event;
    uint64_t self;
};

static uint32_t count_values(const struct profile *profile)
{
    return profile->event_count * profile->context_count;
}

static bool get_value(const struct profile *profile, uint32_t id, void *record)
{
    struct event_value *value = record;

    value->event = id / profile->context_count;
    value->context = id % profile->context_count;
    value->self = context_self(profile, METRIC_FIRST_EVENT + value->event, value->context);
    return value->self;
}

static uint32_t add_value(struct profile *profile, const void *record)
{
    const struct event_value *value = record;

    profile_charge(profile, METRIC_FIRST_EVENT + value->event, value->context, value->self);
    return 0;
}

const struct kind event_value_kind = {
    .name = "event values",
    .merged_section = 269,
    .fields = FIELDS(ID(event_value, context, context, KEY), ID(event_value, event, event, KEY),
                     NUMBER(event_value, self, SUM)),
    .count_records = count_values,
    .get = get_value,
    .add = add_value,
};
