#include "model/expansion.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "model/arcs.h"

/* Shares are reckoned in parts of this. */
#define WHOLE 1e15

uint64_t dealer_next(struct dealer *dealer, double share, bool is_last)
{
    uint64_t before = dealer->dealt;

    dealer->shares += share;
    uint64_t due = scale(dealer->amount, (uint64_t)(dealer->shares * WHOLE), (uint64_t)WHOLE / 2);
    dealer->dealt = is_last ? dealer->amount : least((due + 1) / 2, dealer->amount);
    return dealer->dealt - before;
}

uint32_t expansion_chain(const struct profile *profile, uint32_t location, uint32_t *chain)
{
    uint32_t count = 0;

    for (uint32_t at = location; at != NO_ID && count < LONGEST_CHAIN; count++)
        at = profile->locations[at].inlined_at;
    for (uint32_t i = count; i--; location = profile->locations[location].inlined_at)
        chain[i] = location;
    return count;
}

uint32_t expansion_function(struct expansion *expansion, uint32_t id)
{
    const struct location *location = &expansion->profile->locations[id];

    if (!expansion->functions[id])
        expansion->functions[id] =
            1 + profile_add_function(
                    expansion->profile,
                    &(struct function){.symbol = location->symbol,
                                       .file = location->definition_file,
                                       .line = location->definition_line,
                                       .module = location->module,
                                       .flags = FUNCTION_INLINED | FUNCTION_UNINSTRUMENTED});
    return expansion->functions[id] - 1;
}

static uint32_t without_chain(struct profile *profile, uint32_t id)
{
    const struct location *old = &profile->locations[id];

    return profile_add_location(profile, &(struct location){old->module, NO_ID, old->file,
                                                            old->line, .address = old->address});
}

/* Each becomes one spot for each level of its chain. */
static void rewrite_spots(struct expansion *expansion, const struct spot *spots, uint32_t count)
{
    struct profile *profile = expansion->profile;
    uint32_t *ids = allocate(count, sizeof *ids), chain[LONGEST_CHAIN];

    for (uint32_t id = 0; id < count; id++) {
        struct spot spot = spots[id];
        uint32_t levels = expansion_chain(profile, spot.location, chain), level = 0;
        spot.caller = mapped(ids, spot.caller);
        if (spot.context == NO_ID)
            levels = (uint32_t)least(levels, 1);
        else
            spot.context = expansion->parts[expansion->spots[id].part].context;
        do {
            if (level) {
                spot.function = expansion_function(expansion, chain[level]);
                spot.context = profile_context(profile, profile->contexts[spot.context].tree,
                                               spot.context, spot.function);
            }
            spot.location = levels ? without_chain(profile, chain[level]) : NO_ID;
            spot.cpu_ns = level + 1 < levels ? 0 : spots[id].cpu_ns;
            ids[id] = spot.caller = profile_add_spot(profile, &spot);
        } while (++level < levels);
    }
    free(ids);
}

/* Blocks follow the calls. */
static void rewrite_alloc_sites(struct expansion *expansion, const struct alloc_site *sites,
                                uint32_t count)
{
    for (const struct alloc_site *site = sites; site < sites + count; site++) {
        const struct old_context *old =
            site->context == NO_ID ? NULL : &expansion->contexts[site->context];
        struct dealer blocks = {.amount = alloc_site_blocks(site)}, bytes = {.amount = site->bytes},
                      peak = {.amount = site->peak_bytes}, leaked = {.amount = site->leaked_bytes};
        if (!old)
            profile_add_alloc_site(expansion->profile, site);
        for (uint32_t i = 0; old && i < old->part_count; i++) {
            const struct part *part = &expansion->parts[old->first_part + i];
            bool is_last = i + 1 == old->part_count;
            struct alloc_site piece = *site;
            piece.context = part->context;
            piece.count = dealer_next(&blocks, part->calls, is_last) * KPRF_ALLOC_COUNT_UNIT;
            piece.bytes = dealer_next(&bytes, part->calls, is_last);
            piece.peak_bytes = dealer_next(&peak, part->calls, is_last);
            piece.leaked_bytes = dealer_next(&leaked, part->calls, is_last);
            profile_add_alloc_site(expansion->profile, &piece);
        }
    }
}

static void rewrite_arcs(struct expansion *expansion)
{
    struct profile *profile = expansion->profile;

    for (struct arc *arc = profile->arcs; arc < profile->arcs + profile->arc_count; arc++) {
        if (arc->location == NO_ID || profile->locations[arc->location].inlined_at == NO_ID)
            continue;
        arc->host = arc->caller;
        arc->caller = expansion_function(expansion, arc->location);
    }
}

void expansion_rewrite_records(struct expansion *expansion)
{
    struct profile *profile = expansion->profile;
    uint32_t *ids = allocate(expansion->old.context_count, sizeof *ids);
    uint32_t spot_count = profile->spot_count, site_count = profile->alloc_site_count;
    struct spot *spots = profile_take_records(profile, KIND_spot);
    struct alloc_site *sites = profile_take_records(profile, KIND_alloc_site);

    for (uint32_t id = 0; id < expansion->old.context_count; id++)
        ids[id] = expansion->parts[expansion->contexts[id].heaviest].context;
    profile_follow_contexts(profile, ids);
    rewrite_arcs(expansion);
    rewrite_spots(expansion, spots, spot_count);
    rewrite_alloc_sites(expansion, sites, site_count);
    free(spots);
    free(sites);
    free(ids);
}
