/* Finds the function that a compiler's copy or part, such as foo.isra.0, was made from. */
#include <stdlib.h>
#include <string.h>

#include "load/recording/recording.h"
#include "names/demangle.h"

/* Of the stored symbols with one family name, the one that is most like the original stands for
 * all. `families` holds indexes into the spans, so those must have been sorted. */
static void index_families(struct mapping *mapping)
{
    for (enum clone_kind kind = CLONE_NONE; kind <= CLONE_PART; kind++)
        for (uint32_t i = 0; i < mapping->symbols.count; i++) {
            const char *name = mapping->symbols.items[i].item;
            if (symbol_clone_kind(name) != kind)
                continue;
            char *family = symbol_family(name);
            lookup_add(&mapping->families, family, strlen(family), i);
            free(family);
        }
}

/* Without the binary, only the names tell what belongs together. */
static struct symbol stored_origin(struct mapping *mapping, struct symbol symbol)
{
    if (!spans_find(&mapping->symbols, symbol.address))
        return symbol;
    if (!mapping->families.entries)
        index_families(mapping);
    char *family = symbol_family(symbol.name);
    uint32_t index = lookup_find(&mapping->families, family, strlen(family));
    free(family);
    if (index == LOOKUP_MISSING)
        return symbol;
    const struct span *span = &mapping->symbols.items[index];
    return (struct symbol){span->item, span->start, span->size};
}

struct symbol origin_of(struct recording *recording, struct mapping *mapping, struct symbol symbol)
{
    if (!mapping || symbol_clone_kind(symbol.name) == CLONE_NONE ||
        binary_origin(binary_of(recording, mapping), &symbol))
        return symbol;
    return stored_origin(mapping, symbol);
}
