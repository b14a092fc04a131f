#include "types.h"

#include <dwarf.h>
#include <string.h>

#include "table.h"

enum { WORD = 8, MOST_IN_REGISTERS = 16, DEEPEST_MEMBER = 32 };

bool type_of(Dwarf_Die *owner, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;

    if (!dwarf_formref_die(dwarf_attr_integrate(owner, DW_AT_type, &attribute), type) ||
        dwarf_peel_type(type, type) != 0)
        return false;
    /* With -fdebug-types-section, this is only a stub. */
    dwarf_formref_die(dwarf_attr(type, DW_AT_signature, &attribute), type);
    return true;
}

uint64_t number_of(Dwarf_Die *die, unsigned attribute, uint64_t otherwise)
{
    Dwarf_Attribute found;
    Dwarf_Word number;

    return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &number) == 0 ? number
                                                                                       : otherwise;
}

bool has_flag(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    bool flag;

    return dwarf_formflag(dwarf_attr_integrate(die, attribute, &found), &flag) == 0 && flag;
}

static bool is_record(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);

    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool is_reference(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_reference_type ||
           dwarf_tag(type) == DW_TAG_rvalue_reference_type;
}

static bool is_named(Dwarf_Die *type, const char *start)
{
    const char *name = dwarf_diename(type);

    return name && strncmp(name, start, strlen(start)) == 0;
}

/* The library's own classes may be only declared here, so they go by their names. */
static enum kprf_value_type string_type(Dwarf_Die *type)
{
    if (!is_record(type) || !is_named(type, "basic_string"))
        return KPRF_VALUE_UNKNOWN;
    bool is_of_libcxx = strstr(dwarf_diename(type), "std::__1::");
    if (is_named(type, "basic_string_view<char,"))
        return is_of_libcxx ? KPRF_VALUE_SPAN : KPRF_VALUE_SPAN_REVERSED;
    if (!is_named(type, "basic_string<char,") || strstr(dwarf_diename(type), "polymorphic"))
        return KPRF_VALUE_UNKNOWN;
    if (is_of_libcxx)
        return KPRF_VALUE_LIBCXX_STRING;
    return dwarf_bytesize(type) == WORD ? KPRF_VALUE_C_STRING : KPRF_VALUE_SPAN;
}

static enum kprf_value_type base_type(Dwarf_Die *type)
{
    int size = dwarf_bytesize(type);

    switch (number_of(type, DW_AT_encoding, 0)) {
    case DW_ATE_signed:
    case DW_ATE_signed_char:
        return size <= WORD ? KPRF_VALUE_SIGNED : KPRF_VALUE_UNKNOWN;
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_boolean:
    case DW_ATE_UTF:
        return size <= WORD ? KPRF_VALUE_UNSIGNED : KPRF_VALUE_UNKNOWN;
    case DW_ATE_float:
        return size == sizeof(float) || size == sizeof(double) || is_named(type, "long double")
                   ? KPRF_VALUE_REAL
                   : KPRF_VALUE_UNKNOWN;
    default:
        return KPRF_VALUE_UNKNOWN;
    }
}

static void describe_enum(Dwarf_Die *type, struct kprf_value *value)
{
    Dwarf_Die base, constant;

    value->type = (uint8_t)(type_of(type, &base) ? base_type(&base) : KPRF_VALUE_SIGNED);
    FOR_EACH_CHILD(constant, type)
    if (dwarf_tag(&constant) == DW_TAG_enumerator && dwarf_diename(&constant))
        table_add_constant(value, dwarf_diename(&constant),
                           number_of(&constant, DW_AT_const_value, 0));
}

/* A reference stands for its object, and so does a pointer to a string. */
static void describe_pointer(Dwarf_Die *type, struct kprf_value *value)
{
    struct kprf_value object = {0};
    Dwarf_Die target;

    value->type = KPRF_VALUE_POINTER;
    value->size = WORD;
    if (!type_of(type, &target) || is_reference(&target))
        return;
    if (is_reference(type) || string_type(&target))
        type_describe(&target, &object);
    if (object.type != KPRF_VALUE_UNKNOWN) {
        *value = object;
        value->indirections++;
    } else if (dwarf_tag(&target) == DW_TAG_base_type && is_named(&target, "char") &&
               dwarf_bytesize(&target) == 1) {
        value->type = KPRF_VALUE_C_STRING;
    }
}

void type_describe(Dwarf_Die *type, struct kprf_value *value)
{
    value->size = (uint8_t)dwarf_bytesize(type);
    if (dwarf_tag(type) == DW_TAG_base_type)
        value->type = (uint8_t)base_type(type);
    else if (dwarf_tag(type) == DW_TAG_enumeration_type)
        describe_enum(type, value);
    else if (dwarf_tag(type) == DW_TAG_pointer_type || is_reference(type))
        describe_pointer(type, value);
    else
        value->type = (uint8_t)string_type(type);
}

/* A destructor, or a constructor that copies or moves, of the class's own making. */
static bool forbids_copying(Dwarf_Die *class, Dwarf_Die *function)
{
    const char *name = dwarf_diename(function), *own = dwarf_diename(class);
    Dwarf_Die parameter, type, target;
    unsigned count = 0, copied = 0;

    if (!name || !own || has_flag(function, DW_AT_artificial) ||
        has_flag(function, DW_AT_deleted) ||
        number_of(function, DW_AT_defaulted, 0) == DW_DEFAULTED_in_class)
        return false;
    if (strlen(name) != strcspn(own, "<") || strncmp(name, own, strlen(name)) != 0)
        return *name == '~';
    FOR_EACH_CHILD(parameter, function)
    {
        if (dwarf_tag(&parameter) != DW_TAG_formal_parameter ||
            has_flag(&parameter, DW_AT_artificial))
            continue;
        count++;
        copied += type_of(&parameter, &type) && is_reference(&type) && type_of(&type, &target) &&
                  target.addr == class->addr;
    }
    return count == 1 && copied == 1;
}

static void note_bytes(struct passing *passing, uint64_t offset, uint64_t size,
                       enum word_class class)
{
    for (uint64_t word = offset / WORD; word < 2 && word * WORD < offset + size; word++)
        if (class > passing->words[word])
            passing->words[word] = class;
}

static void classify(Dwarf_Die *type, uint64_t offset, unsigned depth, struct passing *passing);

static void classify_record(Dwarf_Die *type, uint64_t offset, unsigned depth,
                            struct passing *passing)
{
    uint64_t stated = number_of(type, DW_AT_calling_convention, 0);
    bool was_by_reference = passing->is_by_reference;
    Dwarf_Die member, its_type;

    if (stated == DW_CC_pass_by_reference || (is_named(type, "basic_string<") && string_type(type)))
        passing->is_by_reference = true;
    else if (has_flag(type, DW_AT_declaration))
        passing->words[0] = WORD_UNKNOWN;
    FOR_EACH_CHILD(member, type)
    {
        int tag = dwarf_tag(&member);
        if (number_of(&member, DW_AT_virtuality, 0) ||
            (tag == DW_TAG_subprogram && forbids_copying(type, &member)))
            passing->is_by_reference = true;
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
            has_flag(&member, DW_AT_declaration) || !type_of(&member, &its_type))
            continue;
        uint64_t at = offset + number_of(&member, DW_AT_data_member_location,
                                         number_of(&member, DW_AT_data_bit_offset, 0) / 8);
        if (dwarf_hasattr(&member, DW_AT_bit_size))
            note_bytes(passing, at, 1, WORD_INTEGER);
        else
            classify(&its_type, at, depth + 1, passing);
    }
    if (stated == DW_CC_pass_by_value)
        passing->is_by_reference = was_by_reference;
}

static enum word_class class_of_scalar(Dwarf_Die *type, uint64_t size)
{
    uint64_t encoding =
        dwarf_tag(type) == DW_TAG_base_type ? number_of(type, DW_AT_encoding, 0) : 0;

    if (encoding == DW_ATE_float && size > WORD)
        return is_named(type, "long double") ? WORD_MEMORY : WORD_UNKNOWN;
    if (encoding == DW_ATE_complex_float && size > MOST_IN_REGISTERS)
        return WORD_UNKNOWN;
    return encoding == DW_ATE_float || encoding == DW_ATE_complex_float ||
                   encoding == DW_ATE_decimal_float
               ? WORD_VECTOR
               : WORD_INTEGER;
}

static uint64_t size_of(Dwarf_Die *type)
{
    Dwarf_Word size;
    Dwarf_Die target;

    if (dwarf_tag(type) == DW_TAG_ptr_to_member_type)
        return type_of(type, &target) && dwarf_tag(&target) == DW_TAG_subroutine_type ? 2 * WORD
                                                                                      : WORD;
    return dwarf_aggregate_size(type, &size) == 0 ? size : is_record(type) ? 0 : WORD;
}

static void classify(Dwarf_Die *type, uint64_t offset, unsigned depth, struct passing *passing)
{
    uint64_t size = size_of(type), alignment = number_of(type, DW_AT_alignment, 1);
    Dwarf_Die element;

    if (depth > DEEPEST_MEMBER || has_flag(type, DW_AT_GNU_vector)) {
        passing->words[0] = WORD_UNKNOWN;
    } else if (is_record(type)) {
        classify_record(type, offset, depth, passing);
    } else if (dwarf_tag(type) == DW_TAG_array_type && type_of(type, &element)) {
        uint64_t step = size_of(&element);
        for (uint64_t at = 0; step && at < size && at < MOST_IN_REGISTERS; at += step)
            classify(&element, offset + at, depth + 1, passing);
    } else if (size) {
        bool is_pair = dwarf_tag(type) == DW_TAG_ptr_to_member_type ||
                       number_of(type, DW_AT_encoding, 0) == DW_ATE_complex_float;
        alignment = is_pair && size > 1 ? size / 2 : size;
        /* A packed struct's member may be out of line. */
        note_bytes(passing, offset, size,
                   offset % alignment ? WORD_MEMORY : class_of_scalar(type, size));
    }
    if (alignment > passing->alignment)
        passing->alignment = alignment;
}

struct passing type_passing(Dwarf_Die *type)
{
    struct passing passing = {.size = size_of(type)};

    if (is_named(type, "basic_string_view<"))
        return (struct passing){{WORD_INTEGER, WORD_INTEGER}, MOST_IN_REGISTERS, WORD, false};
    classify(type, 0, 0, &passing);
    if (passing.size > MOST_IN_REGISTERS && passing.words[0] != WORD_UNKNOWN)
        passing.words[0] = WORD_MEMORY;
    return passing;
}
