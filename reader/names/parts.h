/* The steps behind binary.h. Private to names/. */
#ifndef READER_NAMES_PARTS_H
#define READER_NAMES_PARTS_H

#include <elfutils/libdw.h>
#include <gelf.h>

#include "base/lookup.h"
#include "base/spans.h"
#include "names/binary.h"

/* A function in the symbol table. */
struct function_symbol {
    struct symbol symbol;
    uint32_t file; /* numbers the source files that local symbols follow; 0 if any may use it */
    bool is_second_name;                      /* weak, or of an old version */
    bool is_indirect;                         /* an ifunc, which has its resolver's address */
    uint32_t next_of_family, next_at_address; /* LOOKUP_MISSING ends these lists */
};

struct binary {
    Elf *program;  /* NULL if it is gone or has changed */
    Elf *debug;    /* the separate debug file, if there is one */
    Elf *embedded; /* see elf_embedded_symbols */
    uint64_t built_ns;
    bool has_symbols, has_units;
    struct spans symbols, objects; /* code and data; each item is a name */
    struct spans units;            /* each item is a unit of lines.c */
    struct function_symbol *functions;
    uint32_t function_count;
    struct lookup families, addresses; /* the first of each list; see relatives.c */
};

/* NULL unless it is an ELF file with that build-id; a NULL build-id takes any. */
Elf *elf_open_matching(const char *path, const char *build_id);

/* Looks by build-id, then by the debug link of `program` (which may be NULL), then on servers. */
Elf *elf_find_debug_file(Elf *program, const char *path, const char *build_id,
                         const struct options *options);

/* The symbols that a stripped file keeps compressed in .gnu_debugdata, or NULL. */
Elf *elf_embedded_symbols(Elf *elf);

/* NULL if it is missing or has no content. */
Elf_Scn *elf_section(Elf *elf, const char *name, GElf_Shdr *header);

/* Fills `symbols` and `functions`, the first time. */
void binary_read_symbols(struct binary *binary);

/* A function's definition, or a call that was inlined. inlines.c fills in all but `die`. */
struct scope {
    Dwarf_Die die;
    const char *symbol;
    struct source_line definition, called_at;
    struct spans calls; /* those inlined directly into it; each item is a scope */
    bool has_calls;
};

/* The definition of the function whose code covers an address, or NULL. */
struct scope *binary_function_scope(struct binary *binary, uint64_t address);

/* Adds a copy of the item for all the code of a DIE. */
void add_ranges(struct spans *spans, Dwarf_Die *die, const void *item, size_t size);

struct source_line declaration_of(Dwarf_Die function);

/* Where an inlined call, which covers the address, was written. */
struct source_line binary_call_line(struct binary *binary, uint64_t address, Dwarf_Die *call);

/* As binary_definition, but only if the debug information declares the function. */
struct source_line binary_declaration(struct binary *binary, uint64_t address);

/* Unpacks the debug sections that zstd compressed. libelf can only since 0.189, and Debian 12 has
 * 0.188 beside a linker that writes them. */
void elf_unpack_zstd(Elf *elf);

void add_plt_stubs(struct spans *symbols, Elf *elf);

#endif
