/* A parameter's own location is the best witness. Without optimization that holds only after the
 * prologue, and then the calling convention says where the value came in. */
#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "signature.h"
#include "table.h"
#include "types.h"

struct parameters {
    Dwarf_Die *all;
    uint32_t count;
};

static void list_parameters(Dwarf_Die *owner, struct parameters *list)
{
    Dwarf_Die child;

    FOR_EACH_CHILD(child, owner)
    {
        if (dwarf_tag(&child) == DW_TAG_formal_parameter)
            APPEND(list->all, list->count, child);
        else if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
            list_parameters(&child, list);
    }
}

static Dwarf_Die origin_of(Dwarf_Die die)
{
    Dwarf_Attribute attribute;

    for (int steps = 0; steps < 8; steps++)
        if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute), &die))
            break;
    return die;
}

/* A function that was also inlined lists its parameters twice, and only once in their order. A
 * constructor's first list has some that this one of its forms lacks. */
static struct parameters parameters_of(Dwarf_Die *function)
{
    Dwarf_Die origin = origin_of(*function);
    struct parameters own = {0}, declared = {0}, list = {0};

    list_parameters(function, &own);
    list_parameters(&origin, &declared);
    for (uint32_t i = 0; i < declared.count; i++) {
        uint32_t k = 0;
        while (k < own.count && origin_of(own.all[k]).addr != declared.all[i].addr)
            k++;
        if (k < own.count || !i || !has_flag(&declared.all[i], DW_AT_artificial))
            APPEND(list.all, list.count, k < own.count ? own.all[k] : declared.all[i]);
    }
    free(own.all);
    free(declared.all);
    return list;
}

static bool was_dropped(Dwarf_Die *parameter)
{
    return !dwarf_hasattr(parameter, DW_AT_location);
}

static bool keeps_convention(Dwarf_Die *function, const char *symbol, const struct parameters *list)
{
    if (!symbol ||
        (strchr(symbol, '.') && !strstr(symbol, ".lto_priv.") && !strstr(symbol, ".llvm.")) ||
        number_of(function, DW_AT_calling_convention, DW_CC_normal) != DW_CC_normal)
        return false;
    /* clang drops a local function's unused parameters, and keeps its name. */
    for (uint32_t i = 0; i < list->count && !has_flag(function, DW_AT_external); i++)
        if (was_dropped(&list->all[i]))
            return false;
    return true;
}

/* Whether the parameter is in a register at the entry, or, if `is_in_memory`, pointed to by one. */
static bool find_register(Dwarf_Die *parameter, Dwarf_Addr entry, bool is_in_memory,
                          struct kprf_place *place)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;

    if (!dwarf_attr(parameter, DW_AT_location, &attribute) ||
        dwarf_getlocation_addr(&attribute, entry, &operations, &count, 1) != 1 || count != 1)
        return false;
    uint64_t number = (uint64_t)operations->atom - (is_in_memory ? DW_OP_breg0 : DW_OP_reg0);
    *place = (struct kprf_place){KPRF_PLACE_REGISTER, number};
    return convention_passes_in(number) && !(is_in_memory && operations->number);
}

static bool find_constant(Dwarf_Die *parameter, const struct kprf_value *value,
                          struct kprf_place *place)
{
    Dwarf_Attribute attribute;
    Dwarf_Block block;

    *place = (struct kprf_place){KPRF_PLACE_CONSTANT, 0};
    if (value->indirections || value->size > sizeof place->where ||
        !dwarf_attr(parameter, DW_AT_const_value, &attribute))
        return false;
    if (dwarf_formblock(&attribute, &block) != 0 || block.length != value->size)
        return dwarf_formudata(&attribute, &place->where) == 0;
    memcpy(&place->where, block.data, block.length);
    return true;
}

static struct kprf_value describe_parameter(Dwarf_Die *parameter, Dwarf_Addr entry,
                                            struct convention *convention)
{
    struct passing passing = {{WORD_UNKNOWN}, 0, 0, false};
    struct kprf_value value = {0};
    struct kprf_place place;
    Dwarf_Die type;

    if (type_of(parameter, &type)) {
        type_describe(&type, &value);
        passing = type_passing(&type);
    }
    convention_place_argument(convention, &passing, &value);
    if (find_constant(parameter, &value, &place) ||
        (passing.is_by_reference || passing.size <= sizeof(uint64_t)
             ? find_register(parameter, entry, passing.is_by_reference, &place)
             : false))
        value.places[0] = place;
    else if (was_dropped(parameter))
        value.places[0] = (struct kprf_place){0};
    return value;
}

struct kprf_signature signature_from_dwarf(Dwarf_Die *function, Dwarf_Addr entry,
                                           const char *symbol)
{
    struct parameters list = parameters_of(function);
    struct convention convention = {.is_lost = !keeps_convention(function, symbol, &list)};
    struct kprf_value result = {.name = table_text("result")};
    struct kprf_signature signature = {0};
    Dwarf_Die type;
    bool has_result = type_of(function, &type);

    if (has_result && !convention.is_lost) {
        const struct passing passing = type_passing(&type);
        uint32_t name = result.name;
        type_describe(&type, &result);
        result.name = name;
        convention_place_result(&convention, &passing, &result);
    }
    for (uint32_t i = 0; i < list.count; i++) {
        struct kprf_value value = describe_parameter(&list.all[i], entry, &convention);
        char *numbered = format_text("arg%u", i + 1);
        value.name =
            table_text(dwarf_diename(&list.all[i]) ? dwarf_diename(&list.all[i]) : numbered);
        table_add_value(&signature, value, false);
        free(numbered);
    }
    if (has_result)
        table_add_value(&signature, result, true);
    free(list.all);
    return signature;
}
