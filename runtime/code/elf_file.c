#include "code/elf_file.h"
#include "base/aside.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

const void *elf_file_range(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    return offset <= file->size && size <= file->size - offset ? file->bytes + offset : NULL;
}

struct opening {
    const char *path;
    struct stat status;
    void *bytes;
};

static int map_file(void *data)
{
    struct opening *file = data;
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (descriptor < 0)
        return errno;
    if (fstat(descriptor, &file->status) == 0 && file->status.st_size >= (off_t)sizeof(Elf64_Ehdr))
        file->bytes =
            mmap(NULL, (size_t)file->status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    return file->bytes == MAP_FAILED ? ENOEXEC : 0;
}

bool elf_file_open(struct elf_file *file, const char *path)
{
    struct opening opened = {.path = path, .bytes = MAP_FAILED};

    if (aside_run(map_file, &opened) != 0)
        return false;
    const Elf64_Ehdr *header = opened.bytes;
    *file = (struct elf_file){opened.bytes, (size_t)opened.status.st_size, NULL, header->e_shnum,
                              false};
    file->sections = elf_file_range(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr));
    if (file->sections && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0)
        return true;
    elf_file_close(file);
    return false;
}

void elf_file_close(struct elf_file *file)
{
    if (!file->is_borrowed)
        munmap((void *)file->bytes, file->size);
}

static const char *string_at(const struct elf_file *file, size_t section, size_t offset)
{
    if (section >= file->section_count)
        return NULL;
    const Elf64_Shdr *table = &file->sections[section];
    const char *strings = elf_file_range(file, table->sh_offset, table->sh_size);
    return strings && offset < table->sh_size && !strings[table->sh_size - 1] ? strings + offset
                                                                              : NULL;
}

const Elf64_Shdr *elf_file_section(const struct elf_file *file, const char *name)
{
    size_t names = ((const Elf64_Ehdr *)file->bytes)->e_shstrndx;

    for (size_t i = 0; i < file->section_count; i++) {
        const char *found = string_at(file, names, file->sections[i].sh_name);
        if (found && strcmp(found, name) == 0)
            return &file->sections[i];
    }
    return NULL;
}

void elf_visit_entry(const Elf64_Sym *entry, const char *name, bool with_variables,
                     elf_visitor *visit, void *data)
{
    unsigned type = ELF64_ST_TYPE(entry->st_info);
    const struct elf_symbol symbol = {name, entry->st_value, MAX(entry->st_size, 1),
                                      ELF64_ST_BIND(entry->st_info) != STB_LOCAL,
                                      entry->st_shndx != SHN_UNDEF};

    /* An undefined function has a value if its PLT stub stands for its address. */
    if ((type == STT_FUNC || (with_variables && type == STT_OBJECT)) && symbol.value && name)
        visit(&symbol, data);
}

static void visit_tables(const struct elf_file *file, bool with_variables, elf_visitor *visit,
                         void *data)
{
    for (size_t i = 0; i < file->section_count; i++) {
        const Elf64_Shdr *table = &file->sections[i];
        const Elf64_Sym *entries = elf_file_range(file, table->sh_offset, table->sh_size);
        if (!entries || (table->sh_type != SHT_SYMTAB && table->sh_type != SHT_DYNSYM))
            continue;
        for (size_t k = 0; k < table->sh_size / sizeof *entries; k++)
            elf_visit_entry(&entries[k], string_at(file, table->sh_link, entries[k].st_name),
                            with_variables, visit, data);
    }
}

void elf_file_functions(const struct elf_file *file, elf_visitor *visit, void *data)
{
    visit_tables(file, false, visit, data);
}

void elf_file_symbols(const struct elf_file *file, elf_visitor *visit, void *data)
{
    visit_tables(file, true, visit, data);
}
