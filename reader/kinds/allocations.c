/* Kinds and sites of allocations, and their live bytes over time. */
#include "kprf_format/allocations.h"

#include <stdlib.h>

#include "kprf_format/samples.h"
#include "load/recording/window.h"

/* A smaller holder would not show in a plot. */
#define LEAST_LEVEL_IN_PEAK 1000

/* What the records of kinds and sites have become, by their index. */
struct allocations {
    struct recording *recording;
    uint32_t *kinds;
    struct place *places;
};

/* The runtime steps out of the C++ library, but a program may have an operator new of its own. */
static kprf_ref without_operator_new(struct recording *recording, kprf_ref stack)
{
    struct cursor at;
    struct symbol symbol;

    while (records_find(&recording->records, KPRF_SECTION_BACKTRACES, stack, &at)) {
        const struct kprf_backtrace *frame = at.record;
        struct mapping *mapping = mapping_at(recording, frame->module, frame->address);
        if (!mapping || frame->caller >= stack ||
            !symbol_at(recording, mapping, frame->address - mapping->record->bias, &symbol) ||
            (strncmp(symbol.name, "_Znwm", 5) != 0 && strncmp(symbol.name, "_Znam", 5) != 0))
            break;
        stack = frame->caller;
    }
    return stack;
}

static struct place place_of_site(struct recording *recording, const struct kprf_alloc_site *site)
{
    struct place place = place_of(recording, site->context);

    if (place.function == NO_ID)
        place.tree = tree_of_thread(recording, site->thread);
    place = place_of_backtrace(recording, place, without_operator_new(recording, site->stack));
    return place.function != NO_ID
               ? place
               : place_of_code(recording, place, mapping_at(recording, 0, site->address),
                               site->address);
}

static void add_level(const struct allocations *allocations, const struct cursor *kind,
                      uint64_t time_ns, const struct place *place, uint64_t bytes)
{
    struct recording *recording = allocations->recording;
    uint64_t peak = ((const struct kprf_alloc_kind *)kind->record)->peak_bytes;

    if (!place || (place->function != NO_ID && bytes > peak / LEAST_LEVEL_IN_PEAK))
        profile_add_alloc_level(recording->profile,
                                &(struct alloc_level){0, allocations->kinds[kind->index], time_ns,
                                                      place ? place->context : NO_ID,
                                                      place ? place->function : NO_ID, bytes});
}

static uint64_t time_of(const struct recording *recording, uint64_t tick)
{
    return ns_of(recording, minus(tick, recording->process->start_tick));
}

/* It follows the point that was taken before the same change. 0 if the kind has no history. */
static uint64_t time_of_peak(const struct recording *recording, const struct cursor *kind)
{
    uint64_t tick = RECORD_AT(kind, struct kprf_alloc_kind).peak_tick;

    return tick ? time_of(recording, tick) + 1 : 0;
}

/* The sites themselves give two more points of a kind's history: its peak and its end. */
static void add_known_levels(const struct allocations *allocations, const struct cursor *kind,
                             const struct place *place, uint64_t at_peak, uint64_t at_end)
{
    const struct recording *recording = allocations->recording;
    uint64_t peak = time_of_peak(recording, kind);

    if (peak) {
        add_level(allocations, kind, peak, place, at_peak);
        add_level(allocations, kind, greatest(time_of(recording, recording->end_tick), peak) + 1,
                  place, at_end);
    }
}

static void read_kind(struct allocations *allocations, const struct cursor *at, bool has_resident)
{
    struct recording *recording = allocations->recording;
    struct kprf_alloc_kind record = RECORD_AT(at, struct kprf_alloc_kind);
    struct alloc_kind kind = {records_short_string(&recording->records, record.name),
                              record.source,
                              record.interval,
                              record.live_bytes,
                              record.peak_bytes,
                              has_resident ? record.resident_bytes : 0,
                              has_resident ? record.own_bytes : 0};

    allocations->kinds[at->index] = profile_add_alloc_kind(recording->profile, &kind);
    add_known_levels(allocations, at, NULL, record.peak_bytes, record.live_bytes);
}

static void read_kinds(struct allocations *allocations)
{
    const struct records *records = &allocations->recording->records;
    uint64_t most_resident = 0;
    uint32_t latest = 0;

    for (struct cursor at = records_of(records, KPRF_SECTION_ALLOC_KINDS); cursor_next(&at);) {
        uint64_t resident = RECORD_AT(&at, struct kprf_alloc_kind).resident_bytes;
        latest = resident > most_resident ? at.index : latest;
        most_resident = greatest(most_resident, resident);
    }
    for (struct cursor at = records_of(records, KPRF_SECTION_ALLOC_KINDS); cursor_next(&at);)
        read_kind(allocations, &at, at.index == latest);
}

static void read_site(struct allocations *allocations, const struct cursor *at)
{
    struct recording *recording = allocations->recording;
    struct kprf_alloc_site site = RECORD_AT(at, struct kprf_alloc_site);
    struct place *place = &allocations->places[at->index];
    struct cursor found;

    *place = (struct place){NO_ID, NO_ID, NO_ID};
    if (!(site.count | site.bytes | site.live_bytes) ||
        !records_find(&recording->records, KPRF_SECTION_ALLOC_KINDS, site.kind, &found))
        return;
    const struct kprf_alloc_kind *kind = found.record;
    *place = place_of_site(recording, &site);
    struct alloc_site sum = {
        place->tree,     place->function,     place->context,     allocations->kinds[found.index],
        site.large != 0, .count = site.count, .bytes = site.bytes};
    if (kind->source != KPRF_ALLOC_TRAP) {
        sum.leaked_bytes = site.live_bytes;
        sum.peak_bytes = site.peak_number == kind->peak_number ? site.peak_bytes : site.live_bytes;
        add_known_levels(allocations, &found, place, sum.peak_bytes, sum.leaked_bytes);
    }
    profile_add_alloc_site(recording->profile, &sum);
}

static void read_point(const struct allocations *allocations, const struct kprf_alloc_point *point)
{
    struct recording *recording = allocations->recording;
    struct records *records = &recording->records;
    struct cursor kind;

    if (!point->tick || !records_find(records, KPRF_SECTION_ALLOC_KINDS, point->kind, &kind))
        return;
    uint64_t time_ns = time_of(recording, point->tick), peak = time_of_peak(recording, &kind);
    if (!peak || time_ns == peak || point->tick > recording->end_tick)
        return;
    add_level(allocations, &kind, time_ns, NULL, point->live_bytes);
    for (size_t i = 0; i < KPRF_ALLOC_POINT_SITES; i++) {
        uint32_t site = records_index_of(records, KPRF_SECTION_ALLOC_SITES, point->largest[i].site);
        /* Rounded up, as the share was rounded down. */
        if (site != NO_ID)
            add_level(allocations, &kind, time_ns, &allocations->places[site],
                      point->live_bytes - scale(point->live_bytes,
                                                UINT32_MAX - point->largest[i].share, UINT32_MAX));
    }
}

static void read_allocations(struct recording *recording)
{
    struct records *records = &recording->records;
    struct allocations allocations = {
        recording, allocate(records->sets[KPRF_SECTION_ALLOC_KINDS].count, sizeof(uint32_t)),
        allocate(records->sets[KPRF_SECTION_ALLOC_SITES].count, sizeof(struct place))};

    read_kinds(&allocations);
    for (struct cursor at = records_of(records, KPRF_SECTION_ALLOC_SITES); cursor_next(&at);)
        read_site(&allocations, &at);
    for (struct cursor at = records_of(records, KPRF_SECTION_ALLOC_POINTS); cursor_next(&at);)
        read_point(&allocations, at.record);
    free(allocations.kinds);
    free(allocations.places);
}

/* Live bytes become the growth during the window. The peak is that growth at the process's peak if
 * this fell in the window, and otherwise at the window's end. */
static void subtract_kind(void *later, const void *earlier)
{
    struct kprf_alloc_kind *now = later;
    const struct kprf_alloc_kind *then = earlier;

    /* The history is of the whole run, so a window has none. */
    now->peak_tick = now->resident_bytes = now->own_bytes = 0;
    TAKE_OFF(now, then, live_bytes);
    now->peak_bytes = minus(now->peak_bytes, then->live_bytes);
    if (now->peak_number == then->peak_number) {
        now->peak_number++;
        now->peak_bytes = now->live_bytes;
    }
}

static void subtract_site(void *later, const void *earlier)
{
    struct kprf_alloc_site *now = later;
    const struct kprf_alloc_site *then = earlier;

    TAKE_OFF(now, then, count);
    TAKE_OFF(now, then, bytes);
    TAKE_OFF(now, then, live_bytes);
    now->peak_bytes = minus(now->peak_bytes, then->live_bytes);
}

const struct kind alloc_kind_kind = {
    .name = "allocation kinds",
    .sections = SECTIONS({KPRF_SECTION_ALLOC_KINDS, 40, subtract_kind}),
    KEPT_IN(alloc_kinds, alloc_kind_count),
    .merged_section = 263,
    .fields =
        FIELDS(TEXT(alloc_kind, name, KEY), NUMBER(alloc_kind, source, KEY),
               NUMBER(alloc_kind, interval, GREATEST), NUMBER(alloc_kind, live_bytes, SUM),
               NUMBER(alloc_kind, peak_bytes, SUM), NUMBER(alloc_kind, resident_bytes, SUM | LATER),
               NUMBER(alloc_kind, own_bytes, SUM | LATER)),
};

static bool replay_site(struct profile *profile, const void *record, bool is_extended)
{
    const struct alloc_site *site = record;

    (void)is_extended;
    return site->large <= 1 && profile_add_alloc_site(profile, site) != NO_ID;
}

const struct kind alloc_site_kind = {
    .name = "allocation sites",
    .sections = SECTIONS({KPRF_SECTION_ALLOC_SITES, 64, subtract_site},
                         {KPRF_SECTION_ALLOC_POINTS, sizeof(struct kprf_alloc_point), NULL}),
    .read = read_allocations,
    KEPT_IN(alloc_sites, alloc_site_count),
    .merged_section = 272,
    .fields = FIELDS(ID(alloc_site, tree, tree, KEY), ID(alloc_site, function, function, KEY),
                     ID(alloc_site, context, context, KEY | OPTIONAL),
                     ID(alloc_site, kind, alloc_kind, KEY), NUMBER(alloc_site, large, KEY),
                     NUMBER(alloc_site, count, SUM), NUMBER(alloc_site, bytes, SUM),
                     NUMBER(alloc_site, peak_bytes, SUM), NUMBER(alloc_site, leaked_bytes, SUM)),
    .replay = replay_site,
};

const struct kind alloc_level_kind = {
    .name = "levels of live bytes",
    KEPT_IN(alloc_levels, alloc_level_count),
    .merged_section = 324,
    .fields = FIELDS(
        ID(alloc_level, process, process, KEY), ID(alloc_level, kind, alloc_kind, KEY),
        NUMBER(alloc_level, time_ns, KEY), ID(alloc_level, context, context, KEY | OPTIONAL),
        ID(alloc_level, function, function, KEY | OPTIONAL), NUMBER(alloc_level, bytes, SUM)),
};
