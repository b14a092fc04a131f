/* A scope's inlined calls are indexed when an address first falls in it. */
#include "names/inlines.h"

#include <dwarf.h>

#include "names/parts.h"

#define DEEPEST_BLOCK 256

/* Blocks are looked through, as their ranges need not cover those of the calls in them. */
static void add_calls(struct spans *calls, Dwarf_Die *parent, unsigned depth)
{
    struct scope call = {0};

    for (int end = dwarf_child(parent, &call.die); !end;
         end = dwarf_siblingof(&call.die, &call.die)) {
        int tag = dwarf_tag(&call.die);
        if (tag == DW_TAG_inlined_subroutine)
            add_ranges(calls, &call.die, &call, sizeof call);
        else if ((tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                  tag == DW_TAG_catch_block) &&
                 depth < DEEPEST_BLOCK)
            add_calls(calls, &call.die, depth + 1);
    }
}

/* A C function's symbol is its name. gcc gives no symbol for a C++ function that is local. */
static const char *symbol_of(Dwarf_Die *call)
{
    static const unsigned names[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    Dwarf_Attribute attribute;
    const char *symbol = NULL;

    for (size_t i = 0; i < sizeof names / sizeof *names && !symbol; i++)
        symbol = dwarf_formstring(dwarf_attr_integrate(call, names[i], &attribute));
    return symbol && *symbol ? symbol : "[unnamed]";
}

static struct scope *call_within(struct binary *binary, struct scope *scope, uint64_t address)
{
    if (!scope->has_calls)
        add_calls(&scope->calls, &scope->die, 0);
    scope->has_calls = true;
    const struct span *span = spans_find(&scope->calls, address);
    struct scope *call = span ? (struct scope *)span->item : NULL;
    if (call && !call->symbol) {
        call->symbol = symbol_of(&call->die);
        call->definition = declaration_of(call->die);
        call->called_at = binary_call_line(binary, address, &call->die);
    }
    return call;
}

size_t binary_inlined_at(struct binary *binary, uint64_t address,
                         struct inline_level levels[static DEEPEST_INLINING])
{
    struct scope *scope = binary_function_scope(binary, address);
    size_t count = 1;

    levels[0] = (struct inline_level){0};
    while (scope && count < DEEPEST_INLINING && (scope = call_within(binary, scope, address))) {
        levels[count - 1].line = scope->called_at;
        levels[count++] = (struct inline_level){scope->symbol, scope->definition, {0}};
    }
    levels[count - 1].line = binary_line(binary, address);
    return count;
}
