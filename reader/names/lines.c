/* Source files and lines, from DWARF. Each unit is read when an address first falls in it. */
#include <dwarf.h>
#include <stdlib.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "names/parts.h"

struct compile_unit {
    Dwarf_Die lines;     /* has the line table */
    Dwarf_Die functions; /* the same, unless the unit is split into a .dwo file */
    bool has_definitions;
    struct spans definitions; /* each item is a scope */
};

/* Code that the linker dropped lies at 0. */
void add_ranges(struct spans *spans, Dwarf_Die *die, const void *item, size_t size)
{
    Dwarf_Addr base, start, end;
    void *copy = NULL;

    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        if (start <= 1 || end <= start)
            continue;
        if (!copy)
            copy = copy_array(item, 1, size);
        spans_add(spans, (struct span){start, end - start, copy, spans->count});
    }
}

/* libdw's own search needs .debug_aranges, which clang does not write. */
static void add_units(struct spans *units, Elf *elf)
{
    elf_unpack_zstd(elf);
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    struct compile_unit unit = {0};
    uint8_t type;

    for (Dwarf_CU *next = NULL; dwarf && dwarf_get_units(dwarf, next, &next, NULL, &type,
                                                         &unit.lines, &unit.functions) == 0;) {
        if (type != DW_UT_skeleton || !unit.functions.addr)
            unit.functions = unit.lines;
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            add_ranges(units, &unit.lines, &unit, sizeof unit);
    }
    if (!units->count)
        dwarf_end(dwarf);
}

static struct compile_unit *unit_at(struct binary *binary, uint64_t address)
{
    if (!binary)
        return NULL;
    if (!binary->has_units) {
        add_units(&binary->units, binary->program);
        if (!binary->units.count)
            add_units(&binary->units, binary->debug);
        binary->has_units = true;
    }
    const struct span *span = spans_find(&binary->units, address);
    return span ? (struct compile_unit *)span->item : NULL;
}

static struct source_line located(Dwarf_Die *unit, const char *file, int line)
{
    static struct lookup paths;
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_comp_dir, &attribute));

    if (!file || line <= 0)
        return (struct source_line){0};
    if (*file != '/' && folder && *folder == '/') {
        char *path =
            format_text("%s/%s", folder, file[0] == '.' && file[1] == '/' ? file + 2 : file);
        file = lookup_intern(&paths, path);
        free(path);
    }
    return (struct source_line){file, (uint32_t)line};
}

struct source_line binary_line(struct binary *binary, uint64_t address)
{
    struct compile_unit *unit = unit_at(binary, address);
    Dwarf_Line *row = unit ? dwarf_getsrc_die(&unit->lines, address) : NULL;
    int line = 0;

    if (!row || dwarf_lineno(row, &line) != 0)
        return (struct source_line){0};
    return located(&unit->lines, dwarf_linesrc(row, NULL, NULL), line);
}

static int add_definition(Dwarf_Die *function, void *definitions)
{
    add_ranges(definitions, function, &(struct scope){.die = *function}, sizeof(struct scope));
    return DWARF_CB_OK;
}

/* dwarf_decl_file takes file 0 for "none", but in DWARF 5 it is the unit's own. */
struct source_line declaration_of(Dwarf_Die function)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;
    int line;

    if (dwarf_formudata(dwarf_attr_integrate(&function, DW_AT_decl_file, &attribute), &index) !=
            0 ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0 || dwarf_decl_line(&function, &line) != 0)
        return (struct source_line){0};
    return located(&unit, dwarf_filesrc(files, index, NULL, NULL), line);
}

struct source_line binary_call_line(struct binary *binary, uint64_t address, Dwarf_Die *call)
{
    Dwarf_Die *unit = &unit_at(binary, address)->lines;
    Dwarf_Attribute attribute;
    Dwarf_Word index, line;
    Dwarf_Files *files;

    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &index) != 0 ||
        dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) != 0 ||
        dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return (struct source_line){0};
    return located(unit, dwarf_filesrc(files, index, NULL, NULL), (int)line);
}

struct scope *binary_function_scope(struct binary *binary, uint64_t address)
{
    struct compile_unit *unit = unit_at(binary, address);

    if (!unit)
        return NULL;
    if (!unit->has_definitions)
        dwarf_getfuncs(&unit->functions, add_definition, &unit->definitions, 0);
    unit->has_definitions = true;
    const struct span *span = spans_find(&unit->definitions, address);
    return span ? (struct scope *)span->item : NULL;
}

struct source_line binary_declaration(struct binary *binary, uint64_t address)
{
    const struct scope *function = binary_function_scope(binary, address);

    return function ? declaration_of(function->die) : (struct source_line){0};
}

struct source_line binary_definition(struct binary *binary, uint64_t address)
{
    struct source_line found = binary_declaration(binary, address);

    return found.file ? found : binary_line(binary, address);
}
