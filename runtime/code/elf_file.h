/* An ELF file's sections and symbols, which are not loaded with its code.
 * All need the shield. */
#ifndef KPRF_ELF_FILE_H
#define KPRF_ELF_FILE_H

#include <elf.h>

#include "base/arch.h"

#define ELF_FILE_OF_PROGRAM "/proc/self/exe"

struct elf_file {
    const char *bytes;
    size_t size;
    const Elf64_Shdr *sections;
    size_t section_count;
    bool is_borrowed; /* closing leaves it mapped */
};

struct elf_symbol {
    const char *name;     /* until the file is closed */
    uint64_t value, size; /* the size is at least 1 */
    bool is_global, is_defined;
};

bool elf_file_open(struct elf_file *file, const char *path);
void elf_file_close(struct elf_file *file);

/* NULL unless all of the range lies in the file. */
const void *elf_file_range(const struct elf_file *file, uint64_t offset, uint64_t size);
const Elf64_Shdr *elf_file_section(const struct elf_file *file, const char *name);

typedef void elf_visitor(const struct elf_symbol *symbol, void *data);

/* These visit .symtab and .dynsym, so a symbol may come twice. The second includes variables. */
void elf_file_functions(const struct elf_file *file, elf_visitor *visit, void *data);
void elf_file_symbols(const struct elf_file *file, elf_visitor *visit, void *data);

/* Visits an entry of a symbol table if it names a place of a function, or perhaps of a variable. */
void elf_visit_entry(const Elf64_Sym *entry, const char *name, bool with_variables,
                     elf_visitor *visit, void *data);

#endif
