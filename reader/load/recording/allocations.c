/* Kinds and sites of allocations. */
#include <stdlib.h>

#include "load/recording/recording.h"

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
