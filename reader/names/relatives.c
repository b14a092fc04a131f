/* Symbols that belong together: a function's clones, and functions that share their code. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "names/demangle.h"
#include "names/parts.h"

/* Puts a function second in its list, so that the table's entry can stay. */
static void join_list(uint32_t *next_of_first, uint32_t *own_next, uint32_t id)
{
    *own_next = *next_of_first;
    *next_of_first = id;
}

static void index_addresses(struct binary *binary)
{
    struct function_symbol *functions = binary->functions;

    for (uint32_t id = 0; id < binary->function_count; id++) {
        uint32_t first =
            lookup_add(&binary->addresses, &functions[id].symbol.address, sizeof(uint64_t), id);
        if (first != id)
            join_list(&functions[first].next_at_address, &functions[id].next_at_address, id);
    }
}

static void index_families(struct binary *binary)
{
    struct function_symbol *functions = binary->functions;

    for (uint32_t id = 0; id < binary->function_count; id++) {
        char *family = symbol_family(functions[id].symbol.name);
        uint32_t first = lookup_add(&binary->families, family, strlen(family), id);
        if (first != id)
            join_list(&functions[first].next_of_family, &functions[id].next_of_family, id);
        free(family);
    }
}

static uint32_t first_at(struct binary *binary, uint64_t address)
{
    if (!binary)
        return LOOKUP_MISSING;
    binary_read_symbols(binary);
    if (!binary->addresses.entries)
        index_addresses(binary);
    return lookup_find(&binary->addresses, &address, sizeof address);
}

static const struct function_symbol *find(struct binary *binary, uint64_t address, const char *name)
{
    for (uint32_t id = first_at(binary, address); id != LOOKUP_MISSING;
         id = binary->functions[id].next_at_address)
        if (strcmp(binary->functions[id].symbol.name, name) == 0)
            return &binary->functions[id];
    return NULL;
}

bool binary_has_name(struct binary *binary, uint64_t address, const char *name)
{
    return find(binary, address, name) != NULL;
}

/* Static functions of different files may share a name. Debug information tells them apart best;
 * without it, the original is in the clone's own file, or is global. */
static bool may_be_origin(struct binary *binary, const struct function_symbol *clone,
                          const struct function_symbol *other)
{
    struct source_line own = binary_declaration(binary, clone->symbol.address);
    struct source_line theirs = binary_declaration(binary, other->symbol.address);

    if (own.file && theirs.file)
        return own.line == theirs.line && strcmp(own.file, theirs.file) == 0;
    return other->file == clone->file || !other->file;
}

/* The lower, the better. */
static unsigned distance(const struct function_symbol *clone, const struct function_symbol *other)
{
    bool is_cold = strstr(other->symbol.name, ".cold") != NULL;

    return 2 * (symbol_clone_kind(other->symbol.name) + is_cold) + (other->file != clone->file);
}

bool binary_origin(struct binary *binary, struct symbol *symbol)
{
    const struct function_symbol *clone = find(binary, symbol->address, symbol->name),
                                 *best = clone;

    if (!clone)
        return false;
    if (!binary->families.entries)
        index_families(binary);
    char *family = symbol_family(symbol->name);
    for (uint32_t id = lookup_find(&binary->families, family, strlen(family)); id != LOOKUP_MISSING;
         id = binary->functions[id].next_of_family) {
        const struct function_symbol *other = &binary->functions[id];
        bool is_better = distance(clone, other) != distance(clone, best)
                             ? distance(clone, other) < distance(clone, best)
                             : other->symbol.address < best->symbol.address;
        if (is_better && may_be_origin(binary, clone, other))
            best = other;
    }
    *symbol = best->symbol;
    /* Its head was inlined into every caller, so the part is all that there is of the function. */
    if (symbol_clone_kind(symbol->name) == CLONE_PART)
        symbol->name = lookup_intern(&binary->families, family);
    free(family);
    return true;
}

/* Libraries give one function further names on purpose: weak ones, old ones, and ones that start
 * with an underscore. C++ has no such habit, but its inline functions are weak. */
static bool may_be_folded(const struct function_symbol *function)
{
    const char *name = function->symbol.name;
    bool is_mangled = strncmp(name, "_Z", 2) == 0 || strncmp(name, "_R", 2) == 0;

    return function->symbol.size && !function->is_indirect &&
           (is_mangled || (!function->is_second_name && *name != '_'));
}

/* A constructor has two symbols with one name. */
static bool has_new_name(struct lookup *names, const char *symbol, uint32_t id)
{
    char *name = demangle(symbol, NAME_WHOLE);
    bool is_new = lookup_add(names, name, strlen(name), id) == id;

    free(name);
    return is_new;
}

char *binary_twins(struct binary *binary, uint64_t address, const char *symbol)
{
    uint32_t first = first_at(binary, address);
    struct lookup names = {0};
    char *twins = NULL;

    if (first == LOOKUP_MISSING || binary->functions[first].next_at_address == LOOKUP_MISSING)
        return NULL;
    has_new_name(&names, symbol, binary->function_count);
    for (uint32_t id = first; id != LOOKUP_MISSING; id = binary->functions[id].next_at_address) {
        const struct function_symbol *other = &binary->functions[id];
        if (may_be_folded(other) && has_new_name(&names, other->symbol.name, id))
            list_append(&twins, " ", other->symbol.name);
    }
    lookup_clear(&names);
    const struct function_symbol *own = find(binary, address, symbol);
    if (twins && own && !may_be_folded(own) && !strchr(twins, ' ')) { /* it is that one's alias */
        free(twins);
        return NULL;
    }
    return twins;
}
