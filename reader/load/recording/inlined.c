/* With plain -finstrument-functions, an inlined function has calls but no machine frame. Once it is
 * only counted, just the binary tells which samples and calls are its own. */
#include "names/inlines.h"

#include "kprf_format/arcs.h"
#include "load/recording/recording.h"
#include "model/arcs.h"
#include "names/demangle.h"

void note_inlined(struct recording *recording, struct mapping *mapping, uint32_t function)
{
    const char *symbol = recording->profile->functions[function].symbol;

    if (mapping && symbol)
        lookup_add(&mapping->inlined, symbol, symbol_stem_length(symbol), function);
}

struct place place_of_inlined(struct recording *recording, struct place place,
                              struct mapping *mapping, uint64_t address)
{
    struct inline_level levels[DEEPEST_INLINING];

    if (!mapping || !mapping->inlined.entries || place.function == NO_ID)
        return place;
    size_t count =
        binary_inlined_at(binary_of(recording, mapping), address - mapping->record->bias, levels);
    /* The open call may be an inlined one itself. */
    size_t first = count;
    while (first > 1 && !same_stem(levels[first - 1].symbol,
                                   recording->profile->functions[place.function].symbol))
        first--;
    for (size_t i = first; i < count; i++) {
        uint32_t function =
            lookup_find(&mapping->inlined, levels[i].symbol, symbol_stem_length(levels[i].symbol));
        if (function != NO_ID)
            place = leaf_under(recording, place, function);
    }
    return place;
}

bool is_counted_inline(const struct recording *recording, uint32_t function)
{
    const char *symbol = function == NO_ID ? NULL : recording->profile->functions[function].symbol;

    for (uint32_t i = 0; symbol && i < recording->records.sets[KPRF_SECTION_MODULES].count; i++)
        if (lookup_find(&recording->mappings[i].inlined, symbol, symbol_stem_length(symbol)) ==
            function)
            return true;
    return false;
}

static struct mapping *mapping_of_site(struct recording *recording,
                                       const struct kprf_call_site *site, uint32_t flag)
{
    return site->flags & flag && site->address ? mapping_at(recording, site->module, site->address)
                                               : NULL;
}

static void name_functions(struct recording *recording)
{
    for (struct cursor at = records_of(&recording->records, KPRF_SECTION_FUNCTIONS);
         cursor_next(&at);) {
        const struct kprf_function *record = at.record;
        struct mapping *mapping = mapping_at(recording, record->module, record->address);
        if (mapping && mapping->nesting.entries.count)
            nesting_add_function(&mapping->nesting, record->address - mapping->record->bias,
                                 recording->functions[at.index]);
    }
}

void read_inlining_hosts(struct recording *recording)
{
    struct records *records = &recording->records;

    for (struct cursor at = records_of(records, KPRF_SECTION_CALL_SITES); cursor_next(&at);) {
        const struct kprf_call_site *site = at.record;
        struct mapping *mapping = mapping_of_site(recording, site, KPRF_CALL_INLINED);
        if (mapping)
            nesting_add_entry(
                &mapping->nesting, site->address - mapping->record->bias,
                mapped(recording->functions,
                       records_index_of(records, KPRF_SECTION_FUNCTIONS, site->callee)));
    }
    name_functions(recording);
    for (struct cursor at = records_of(records, KPRF_SECTION_CALL_SITES); cursor_next(&at);) {
        const struct kprf_call_site *site = at.record;
        struct mapping *mapping = mapping_of_site(recording, site, KPRF_CALL_IN_HOST);
        if (mapping)
            nesting_read(&mapping->nesting, binary_of(recording, mapping),
                         site->address - mapping->record->bias);
    }
}

void find_inlined_caller(struct recording *recording, struct mapping *mapping, bool is_inlined,
                         struct arc *arc)
{
    const struct function *functions = recording->profile->functions;
    struct inline_level levels[DEEPEST_INLINING];
    size_t count = binary_inlined_at(binary_of(recording, mapping), arc->address, levels);
    uint32_t by_hooks = nesting_at(&mapping->nesting, arc->address);

    if (by_hooks == NESTING_SEVERAL || (by_hooks == NESTING_UNKNOWN && !levels[0].line.file))
        arc->flags |= ARC_ESTIMATED;
    if (by_hooks < NESTING_SEVERAL) {
        arc->caller = by_hooks;
        return;
    }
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
