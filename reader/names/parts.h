/* The steps behind binary.h. Private to names/. */
#ifndef READER_NAMES_PARTS_H
#define READER_NAMES_PARTS_H

#include <elfutils/libdw.h>
#include <gelf.h>

#include "base/spans.h"
#include "names/binary.h"

struct binary {
    Elf *program; /* NULL if it is gone or has changed */
    Elf *debug;   /* the separate debug file, if there is one */
    bool has_symbols, has_units;
    struct spans symbols; /* each item is a name */
    struct spans units;   /* each item is a unit of lines.c */
};

/* NULL unless it is an ELF file with that build-id; a NULL build-id takes any. */
Elf *elf_open_matching(const char *path, const char *build_id);

/* Looks by build-id, then by the debug link of `program` (which may be NULL), then on servers. */
Elf *elf_find_debug_file(Elf *program, const char *path, const char *build_id,
                         const struct options *options);

/* NULL if it is missing or has no content. */
Elf_Scn *elf_section(Elf *elf, const char *name, GElf_Shdr *header);

void add_plt_stubs(struct spans *symbols, Elf *elf);

#endif
