/* Kinds and sites of allocations. */
#include <stdlib.h>

#include "load/recording/window.h"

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

static void read_allocations(struct recording *recording)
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

/* Live bytes become the growth during the window. The peak is that growth at the process's peak if
 * this fell in the window, and otherwise at the window's end. */
static void subtract_kind(void *later, const void *earlier)
{
    struct kprf_alloc_kind *now = later;
    const struct kprf_alloc_kind *then = earlier;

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
    .fields = FIELDS(TEXT(alloc_kind, name, KEY), NUMBER(alloc_kind, source, KEY),
                     NUMBER(alloc_kind, interval, GREATEST), NUMBER(alloc_kind, live_bytes, SUM),
                     NUMBER(alloc_kind, peak_bytes, SUM)),
};

static bool replay_site(struct profile *profile, const void *record, bool is_extended)
{
    const struct alloc_site *site = record;

    (void)is_extended;
    return site->large <= 1 && profile_add_alloc_site(profile, site) != NO_ID;
}

const struct kind alloc_site_kind = {
    .name = "allocation sites",
    .sections = SECTIONS({KPRF_SECTION_ALLOC_SITES, 64, subtract_site}),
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
