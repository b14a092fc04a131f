#include "names/inlines.h"

#include <dwarf.h>

#include "names/parts.h"

/* Moves to the block or inlined call, directly within `scope`, that covers the address. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
    for (int end = dwarf_child(scope, scope); !end; end = dwarf_siblingof(scope, scope))
        if (dwarf_haspc(scope, address) > 0)
            return true;
    return false;
}

/* A C function's symbol is its name. */
static const char *symbol_of(Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    const char *symbol =
        dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &attribute));

    return symbol ? symbol : dwarf_diename(call);
}

size_t binary_inlined_at(struct binary *binary, uint64_t address, const char **symbols, size_t room)
{
    const Dwarf_Die *function = binary_function_die(binary, address);
    size_t count = 0;

    if (!function)
        return 0;
    for (Dwarf_Die scope = *function; count < room && descend(&scope, address);)
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine && (symbols[count] = symbol_of(&scope)))
            count++;
    return count;
}
