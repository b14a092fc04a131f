/* Who called whom, and from where. In `light`, these also hold the calls that were only counted. */
#include "model/arcs.h"

#include <stdlib.h>

#include "kprf_format/arcs.h"
#include "load/recording/splits.h"
#include "load/recording/window.h"
#include "names/demangle.h"
#include "names/inlines.h"

/* An arc that lacks its tree and figures. The callee is NO_ID if the record is of no use. */
struct call_site {
    struct arc arc;
    bool continues; /* a function's head calls its own part, which is no new call */
};

/* What a function's histogram rests on. */
struct support {
    uint64_t counted, spot_checks;
};

/* With -finstrument-functions, the runtime cannot tell which count-only function is open in a host
 * that it was inlined in. Debug information can. */
static void find_inlined_caller(struct recording *recording, struct mapping *mapping,
                                bool is_inlined, struct arc *arc)
{
    const struct function *functions = recording->profile->functions;
    struct inline_level levels[DEEPEST_INLINING];
    size_t count = binary_inlined_at(binary_of(recording, mapping), arc->address, levels);

    if (!levels[0].line.file)
        arc->flags |= ARC_ESTIMATED;
    if (is_inlined && same_stem(levels[count - 1].symbol, functions[arc->callee].symbol))
        count--;
    while (count-- > 1) {
        const char *symbol = levels[count].symbol;
        if (arc->caller != NO_ID && same_stem(symbol, functions[arc->caller].symbol))
            return;
        uint32_t function = lookup_find(&mapping->inlined, symbol, symbol_stem_length(symbol));
        if (function != NO_ID) {
            arc->caller = function;
            return;
        }
    }
}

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
                .flags = (record->flags & KPRF_CALL_GUESSED ? ARC_ESTIMATED : 0U) |
                         (record->flags & KPRF_CALL_INDIRECT ? ARC_INDIRECT : 0U)}};

    if (callee == NO_ID)
        return site;
    if (mapping && record->flags & KPRF_CALL_IN_HOST)
        find_inlined_caller(recording, mapping, record->flags & KPRF_CALL_INLINED, &site.arc);
    if (site.arc.flags & ARC_INDIRECT) {
        site.arc.module = NO_ID;
        site.arc.address = 0;
    }
    site.continues = site.arc.caller == site.arc.callee && recording->pieces[callee].is_part &&
                     caller != NO_ID && !recording->pieces[caller].is_part;
    return site;
}

static struct call_site *read_sites(struct recording *recording, struct support *supports)
{
    struct records *records = &recording->records;
    struct call_site *sites = allocate(records->sets[KPRF_SECTION_CALL_SITES].count, sizeof *sites);

    for (struct cursor at = records_of(records, KPRF_SECTION_CALL_SITES); cursor_next(&at);) {
        const struct kprf_call_site *record = at.record;
        sites[at.index] = read_site(recording, record);
        if (sites[at.index].arc.callee != NO_ID)
            supports[sites[at.index].arc.callee].spot_checks += record->spot_checks;
    }
    return sites;
}

static void read_arcs(struct recording *recording)
{
    struct profile *profile = recording->profile;
    struct records *records = &recording->records;
    struct support *supports = allocate(profile->function_count, sizeof *supports);
    struct call_site *sites = read_sites(recording, supports);
    struct pair *pairs = NULL;
    uint32_t pair_count = 0;
    bool has_counted = false;

    for (struct cursor at = records_of(records, KPRF_SECTION_ARCS); cursor_next(&at);) {
        const struct kprf_arc record = RECORD_AT(&at, struct kprf_arc);
        uint32_t index = records_index_of(records, KPRF_SECTION_CALL_SITES, record.site);
        if (index == NO_ID || sites[index].arc.callee == NO_ID || sites[index].continues)
            continue;
        struct arc arc = sites[index].arc;
        uint64_t counted = kprf_arc_counted(record.counted);
        arc.tree = tree_of_thread(recording, at.section->owner);
        arc.calls = plus(counted, least(record.calls, NUMBER_MAX));
        arc.ns = ns_of(recording, least(record.ticks, NUMBER_MAX));
        if (arc.calls || arc.ns)
            profile_add_arc(profile, &arc);
        if (at.section->record_size != KPRF_SHORT_ARC_SIZE)
            continue;
        APPEND(
            pairs, pair_count,
            (struct pair){arc.tree, arc.callee, arc.caller, !(arc.flags & ARC_ESTIMATED), counted});
        supports[arc.callee].counted = plus(supports[arc.callee].counted, counted);
        profile->functions[arc.callee].flags |= counted ? FUNCTION_COUNTED : 0;
        has_counted |= counted > 0;
    }
    if (has_counted)
        split_pairs(recording, pairs, pair_count);
    free(pairs);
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
                     NUMBER(arc, flags, ANY_BITS)),
};
