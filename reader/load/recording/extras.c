/* Performance counters, allocations and statistics. */
#include <stdlib.h>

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

static struct place place_of_site(struct recording *recording, const struct kprf_alloc_site *site)
{
    struct place place = place_of(recording, site->context);

    if (place.function != NO_ID)
        return place;
    place.tree = tree_of_thread(recording, site->thread);
    return place_of_code(recording, place, mapping_at(recording, 0, site->address), site->address);
}

static void read_site(struct recording *recording, const struct kprf_alloc_site *site,
                      const uint32_t *kinds)
{
    struct cursor found;

    if (!(site->count | site->bytes | site->live_bytes) ||
        !records_find(&recording->records, KPRF_SECTION_ALLOC_KINDS, site->kind, &found))
        return;
    const struct kprf_alloc_kind *kind = found.record;
    struct place place = place_of_site(recording, site);
    struct alloc_site sum = {place.tree,          place.function,   place.context,
                             kinds[found.index],  site->large != 0, .count = site->count,
                             .bytes = site->bytes};
    if (kind->source != KPRF_ALLOC_TRAP) {
        sum.leaked_bytes = site->live_bytes;
        sum.peak_bytes =
            site->peak_number == kind->peak_number ? site->peak_bytes : site->live_bytes;
    }
    profile_add_alloc_site(recording->profile, &sum);
}

void read_allocations(struct recording *recording)
{
    struct records *records = &recording->records;
    uint32_t *kinds = allocate(records->sets[KPRF_SECTION_ALLOC_KINDS].count, sizeof *kinds);

    for (struct cursor at = records_of(records, KPRF_SECTION_ALLOC_KINDS); cursor_next(&at);) {
        const struct kprf_alloc_kind *record = at.record;
        struct alloc_kind kind = {records_short_string(records, record->name), record->source,
                                  record->interval, record->live_bytes, record->peak_bytes};
        kinds[at.index] = profile_add_alloc_kind(recording->profile, &kind);
    }
    for (struct cursor at = records_of(records, KPRF_SECTION_ALLOC_SITES); cursor_next(&at);)
        read_site(recording, at.record, kinds);
    free(kinds);
}

void read_statistics(struct recording *recording)
{
    struct records *records = &recording->records;

    for (struct cursor at = records_of(records, KPRF_SECTION_STATS); cursor_next(&at);) {
        const struct kprf_stat_record *record = at.record;
        struct statistic statistic = {records_short_string(records, record->name), 0, record->id,
                                      record->type, record->value};
        if (record->type < KPRF_STAT_TYPE_COUNTER || record->type > KPRF_STAT_TYPE_NANOSECONDS)
            statistic.type = KPRF_STAT_TYPE_GAUGE;
        if (statistic.name)
            profile_add_statistic(recording->profile, &statistic);
    }
}
