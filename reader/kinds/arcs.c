/* Who called whom, and from where. In `light`, these also hold the calls that were only counted. */
#include "model/arcs.h"

#include <stdlib.h>

#include "kprf_format/arcs.h"
#include "load/recording/batches.h"
#include "load/recording/splits.h"
#include "load/recording/window.h"

/* Its arc has the figures that the profile has yet to get, all of one tree. The callee is NO_ID if
 * the record is of no use. */
struct call_site {
    struct arc arc;
    bool continues; /* a function's head calls its own part, which is no new call */
};

/* What a function's histogram rests on. */
struct support {
    uint64_t counted, spot_checks;
};

static struct call_site read_site(struct recording *recording, const struct kprf_call_site *record)
{
    uint32_t callee = records_index_of(&recording->records, KPRF_SECTION_FUNCTIONS, record->callee);
    uint32_t caller = records_index_of(&recording->records, KPRF_SECTION_FUNCTIONS, record->caller);
    struct mapping *mapping =
        record->address ? mapping_at(recording, record->module, record->address) : NULL;
    struct call_site site = {
        .arc = {.caller = mapped(recording->functions, caller),
                .callee = mapped(recording->functions, callee),
                .module = mapping ? mapping->module : NO_ID,
                .address = mapping ? record->address - mapping->record->bias : 0,
                .location = NO_ID,
                .host = NO_ID,
                .flags = (record->flags & KPRF_CALL_GUESSED ? ARC_ESTIMATED : 0U) |
                         (record->flags & KPRF_CALL_INDIRECT ? ARC_INDIRECT : 0U)}};

    if (callee == NO_ID)
        return site;
    if (mapping && record->flags & KPRF_CALL_IN_HOST)
        find_inlined_caller(recording, mapping, record->flags & KPRF_CALL_INLINED, &site.arc);
    if (site.arc.flags & ARC_INDIRECT) {
        site.arc.module = NO_ID;
        site.arc.address = 0;
    } else if (mapping) {
        site.arc.location = location_at(recording, record->module, record->address, site.arc.caller,
                                        record->flags & KPRF_CALL_INLINED);
    }
    site.continues = site.arc.caller == site.arc.callee && recording->pieces[callee].is_part &&
                     caller != NO_ID && !recording->pieces[caller].is_part;
    return site;
}

/* Each timing gets the part of its function's support that it has of the histogram. */
static void note_support(struct profile *profile, const struct support *supports)
{
    for (uint32_t id = 0; id < profile->timing_count; id++) {
        struct spread *spread = &profile->timings[id].spread;
        struct function *function = &profile->functions[profile->timings[id].function];
        const struct support *support = &supports[profile->timings[id].function];
        uint64_t part = spread_calls(spread), whole = spread_calls(&function->spread);
        if (!support->counted || !whole)
            continue;
        spread->counted = scale(support->counted, part, whole);
        spread->spot_checks = scale(support->spot_checks, part, whole);
        spread->stood_for = scale(minus(whole, function->timed_calls), part, whole);
        function->spread.counted = plus(function->spread.counted, spread->counted);
        function->spread.spot_checks = plus(function->spread.spot_checks, spread->spot_checks);
        function->spread.stood_for = plus(function->spread.stood_for, spread->stood_for);
    }
}

static struct call_site *read_sites(struct recording *recording, struct support *supports)
{
    struct records *records = &recording->records;
    struct call_site *sites = allocate(records->sets[KPRF_SECTION_CALL_SITES].count, sizeof *sites);
    bool *is_doubted = allocate(recording->profile->function_count, sizeof *is_doubted);

    read_inlining_hosts(recording);
    for (struct cursor at = records_of(records, KPRF_SECTION_CALL_SITES); cursor_next(&at);) {
        const struct kprf_call_site *record = at.record;
        const struct arc *arc = &sites[at.index].arc;
        sites[at.index] = read_site(recording, record);
        if (arc->callee == NO_ID)
            continue;
        supports[arc->callee].spot_checks += record->spot_checks;
        is_doubted[arc->callee] |= arc->flags & ARC_ESTIMATED && record->flags & KPRF_CALL_IN_HOST;
    }
    /* What one caller has too many, an inlined one lacks. */
    for (struct call_site *site = sites;
         site < sites + records->sets[KPRF_SECTION_CALL_SITES].count; site++)
        if (site->arc.callee != NO_ID && is_doubted[site->arc.callee] &&
            is_counted_inline(recording, site->arc.caller))
            site->arc.flags |= ARC_ESTIMATED;
    free(is_doubted);
    return sites;
}

/* NULL if the arc is of no use. */
static struct arc *site_of(struct recording *recording, struct call_site *sites,
                           const struct kprf_arc *record)
{
    uint32_t index = records_index_of(&recording->records, KPRF_SECTION_CALL_SITES, record->site);

    return index == NO_ID || sites[index].arc.callee == NO_ID || sites[index].continues
               ? NULL
               : &sites[index].arc;
}

static void split_batch(struct recording *recording, struct batch batch, void *sites)
{
    struct pair *pairs = NULL;
    uint32_t count = 0, tree = 0;

    for (struct cursor at = records_of(&recording->records, KPRF_SECTION_ARCS);
         batch_next(recording, batch, &at, &tree);) {
        const struct kprf_arc *record = at.record;
        const struct arc *site = site_of(recording, sites, record);
        if (site && at.section->record_size == KPRF_SHORT_ARC_SIZE)
            APPEND(pairs, count,
                   (struct pair){tree, site->callee, site->caller, !(site->flags & ARC_ESTIMATED),
                                 kprf_arc_counted(record->counted)});
    }
    if (count)
        split_pairs(recording, pairs, count);
    free(pairs);
}

static void flush_arc(struct profile *profile, struct arc *arc)
{
    if (arc->calls || arc->ns)
        profile_add_arc(profile, arc);
    arc->calls = arc->ns = 0;
}

static void read_arcs(struct recording *recording)
{
    struct profile *profile = recording->profile;
    struct records *records = &recording->records;
    struct support *supports = allocate(profile->function_count, sizeof *supports);
    struct call_site *sites = read_sites(recording, supports);
    uint32_t *pools = find_pools(recording, KPRF_SECTION_ARCS), tree = 0;
    bool has_counted = false;

    for (struct cursor at = records_of(records, KPRF_SECTION_ARCS);
         batch_next(recording, (struct batch){0, NO_ID}, &at, &tree);) {
        const struct kprf_arc record = RECORD_AT(&at, struct kprf_arc);
        struct arc *arc = site_of(recording, sites, &record);
        if (!arc)
            continue;
        uint64_t counted = kprf_arc_counted(record.counted);
        if (arc->tree != pools[tree])
            flush_arc(profile, arc);
        arc->tree = pools[tree];
        arc->calls = plus(arc->calls, plus(counted, record.calls));
        if (record.ticks)
            arc->ns = plus(arc->ns, ns_of(recording, least(record.ticks, NUMBER_MAX)));
        if (at.section->record_size != KPRF_SHORT_ARC_SIZE)
            continue;
        supports[arc->callee].counted = plus(supports[arc->callee].counted, counted);
        profile->functions[arc->callee].flags |= counted ? FUNCTION_COUNTED : 0;
        has_counted |= counted > 0;
    }
    for (uint32_t i = 0; i < records->sets[KPRF_SECTION_CALL_SITES].count; i++)
        flush_arc(profile, &sites[i].arc);
    note_support(profile, supports);
    if (has_counted)
        split_in_batches(recording, KPRF_SECTION_ARCS, split_batch, sites);
    free(pools);
    free(sites);
    free(supports);
}

static void subtract_site(void *later, const void *earlier)
{
    TAKE_OFF((struct kprf_call_site *)later, (const struct kprf_call_site *)earlier, spot_checks);
}

static void subtract_arcs(struct window *window)
{
    for (struct cursor at = records_of(&window->later, KPRF_SECTION_ARCS); cursor_next(&at);) {
        struct kprf_arc *now = changeable(&at);
        const struct kprf_arc *then = earlier(window, &at);
        if (!then)
            continue;
        now->counted = minus(kprf_arc_counted(now->counted), kprf_arc_counted(then->counted))
                       << KPRF_ARC_COUNTDOWN_BITS;
        if (at.section->record_size < sizeof *now)
            continue;
        TAKE_OFF(now, then, calls);
        TAKE_OFF(now, then, ticks);
    }
}

const struct kind arc_kind = {
    .name = "arcs",
    .sections = SECTIONS({KPRF_SECTION_CALL_SITES, sizeof(struct kprf_call_site), subtract_site},
                         {KPRF_SECTION_ARCS, KPRF_SHORT_ARC_SIZE, NULL}),
    .read = read_arcs,
    .subtract = subtract_arcs,
    KEPT_IN(arcs, arc_count),
    .merged_section = 300,
    .fields = FIELDS(ID(arc, tree, tree, KEY), ID(arc, caller, function, KEY | OPTIONAL),
                     ID(arc, callee, function, KEY), ID(arc, module, module, KEY | OPTIONAL),
                     NUMBER(arc, address, KEY), NUMBER(arc, calls, SUM), NUMBER(arc, ns, SUM),
                     NUMBER(arc, flags, ANY_BITS), ID(arc, location, location, OPTIONAL | LATER),
                     ID(arc, host, function, OPTIONAL | LATER)),
};
