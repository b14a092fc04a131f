/* With plain -finstrument-functions, an inlined function has calls but no machine frame. Once it is
 * only counted, just the debug information tells which samples are its own. */
#include "names/inlines.h"

#include "load/recording/recording.h"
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
