#include "module.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

/* New code has to reach all of a module by 32-bit distances. */
#define LARGEST_MODULE (UINT64_C(1) << 30)

/* A second set of hooks would count each call twice, and one in the runtime would call itself. */
#define REBUILT "it was built with kprf, and has its hooks already"

struct symbol {
    uint32_t start, end;
    const char *name;
};

const uint8_t *module_bytes(const struct module *module, uint64_t address, size_t size)
{
    for (size_t i = 0; i < module->segment_count; i++) {
        const struct segment *segment = &module->segments[i];

        if (size <= segment->size && address - segment->start <= segment->size - size)
            return segment->bytes + (address - segment->start);
    }
    return NULL;
}

static int compare_with_unit(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct unit *unit = item;

    return address < unit->start ? -1 : address >= unit->end;
}

struct unit *module_unit_at(const struct module *module, uint64_t address)
{
    return module->unit_count ? bsearch(&address, module->units, module->unit_count,
                                        sizeof *module->units, compare_with_unit)
                              : NULL;
}

static int compare_imports(const void *left, const void *right)
{
    const struct import *a = left, *b = right;

    return (a->slot > b->slot) - (a->slot < b->slot);
}

const char *module_import_at(const struct module *module, uint64_t slot)
{
    const struct import *found = module->import_count
                                     ? bsearch(&(struct import){slot, NULL}, module->imports,
                                               module->import_count, sizeof *found, compare_imports)
                                     : NULL;

    return found ? found->name : "";
}

bool module_is_hook(const char *name)
{
    return strcmp(name, "__fentry__") == 0 ||
           strncmp(name, "__cyg_profile_func_", strlen("__cyg_profile_func_")) == 0;
}

static const char *read_segments(struct module *module)
{
    size_t count = 0, file_size = 0;
    const uint8_t *file = (const uint8_t *)elf_rawfile(module->elf, &file_size);
    GElf_Phdr header;

    elf_getphdrnum(module->elf, &count);
    module->code_start = UINT32_MAX;
    for (size_t i = 0; i < count && gelf_getphdr(module->elf, (int)i, &header); i++) {
        if (header.p_type != PT_LOAD)
            continue;
        if (header.p_offset > file_size || header.p_filesz > file_size - header.p_offset)
            return "its file is cut short";
        if (header.p_vaddr > LARGEST_MODULE || header.p_memsz > LARGEST_MODULE - header.p_vaddr)
            return "it is too large for new code to reach all of it";
        bool is_code = header.p_flags & PF_X;
        APPEND(module->segments, module->segment_count,
               (struct segment){header.p_vaddr, header.p_filesz, file + header.p_offset, is_code,
                                header.p_flags & PF_W});
        if (is_code && header.p_vaddr < module->code_start)
            module->code_start = (uint32_t)header.p_vaddr;
        if (is_code && header.p_vaddr + header.p_filesz > module->code_end)
            module->code_end = (uint32_t)(header.p_vaddr + header.p_filesz);
    }
    if (module->code_start >= module->code_end)
        return "it has no code";
    module->marks = allocate(module->code_end - module->code_start, 1);
    return NULL;
}

static void read_relocations(struct module *module, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Data *data = elf_getdata(section, NULL);
    Elf_Scn *table = elf_getscn(module->elf, header->sh_link);
    Elf_Data *symbols = table ? elf_getdata(table, NULL) : NULL;
    GElf_Shdr table_header = {0};
    GElf_Rela entry;
    GElf_Sym symbol;

    gelf_getshdr(table, &table_header);
    for (int i = 0; data && gelf_getrela(data, i, &entry); i++) {
        bool is_named = GELF_R_SYM(entry.r_info) && symbols &&
                        gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol);
        const char *name =
            is_named ? elf_strptr(module->elf, table_header.sh_link, symbol.st_name) : NULL;

        if (name)
            APPEND(module->imports, module->import_count, (struct import){entry.r_offset, name});
        module->names_hooks |= name && module_is_hook(name);
        if (GELF_R_TYPE(entry.r_info) != R_X86_64_JUMP_SLOT)
            module_mark(module, (is_named ? symbol.st_value : 0) + (uint64_t)entry.r_addend,
                        MARK_TAKEN);
    }
}

/* Where no relocation lists them, any word may be the address of code. */
static void mark_words(const struct module *module, const GElf_Shdr *header)
{
    const uint8_t *bytes = module_bytes(module, header->sh_addr, header->sh_size);

    for (uint64_t at = -header->sh_addr % 8, word; bytes && at + 8 <= header->sh_size; at += 8) {
        memcpy(&word, bytes + at, sizeof word);
        module_mark(module, word, MARK_TAKEN);
    }
}

static const char *name_of(const struct module *module, Elf_Scn *section, GElf_Shdr *header)
{
    size_t names = 0;
    const char *name = gelf_getshdr(section, header) && elf_getshdrstrndx(module->elf, &names) == 0
                           ? elf_strptr(module->elf, names, header->sh_name)
                           : NULL;

    if (!name)
        *header = (GElf_Shdr){0};
    return name ? name : "";
}

static const char *read_sections(struct module *module)
{
    bool has_packed_relocations = false;
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));) {
        const char *name = name_of(module, section, &header);

        if (strstr(name, "gopclntab") || strcmp(name, ".go.buildinfo") == 0)
            return "it has Go's code, whose runtime moves stacks and checks where threads stand";
        if (strcmp(name, ".note.kprf") == 0)
            return REBUILT;
        module->has_restartable_code |= strcmp(name, "__rseq_cs") == 0;
        has_packed_relocations |= strcmp(name, ".relr.dyn") == 0;
        if (strcmp(name, ".eh_frame") == 0)
            unwinding_add_units(module, section);
        if (header.sh_type == SHT_RELA && header.sh_flags & SHF_ALLOC)
            read_relocations(module, section, &header);
    }
    for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));) {
        const char *name = name_of(module, section, &header);

        if (header.sh_type == SHT_PROGBITS &&
            strncmp(name, ".eh_frame", strlen(".eh_frame")) != 0 &&
            (header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC &&
            (module->is_at_fixed_address ||
             (has_packed_relocations && header.sh_flags & SHF_WRITE)))
            mark_words(module, &header);
    }
    for (size_t i = 0; i < module->import_count; i++)
        if (strncmp(module->imports[i].name, "__kprf_enter", strlen("__kprf_enter")) == 0)
            return REBUILT;
    if (module->import_count)
        qsort(module->imports, module->import_count, sizeof *module->imports, compare_imports);
    return module->unit_count ? NULL : "it has no unwind tables, or no list of sections";
}

static int compare_units(const void *left, const void *right)
{
    const struct unit *a = left, *b = right;

    return a->start != b->start ? (a->start > b->start) - (a->start < b->start)
                                : b->has_unwind_entry - a->has_unwind_entry;
}

/* Of units that overlap, the first is kept. */
static void sort_units(struct module *module)
{
    size_t kept = 0;

    qsort(module->units, module->unit_count, sizeof *module->units, compare_units);
    for (size_t i = 0; i < module->unit_count; i++)
        if (!kept || module->units[i].start >= module->units[kept - 1].end)
            module->units[kept++] = module->units[i];
    module->unit_count = kept;
}

/* libdwfl takes them from the symbol table, a debug file, compressed symbols or the dynamic ones.
 */
static struct symbol *read_symbols(const char *path, const char *root, size_t *count)
{
    static char *debug_folders;
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo,
                                             .debuginfo_path = &debug_folders};
    struct symbol *symbols = NULL;
    GElf_Sym symbol;
    GElf_Addr address;
    GElf_Word section;

    debug_folders = format_text(":.debug:%s/usr/lib/debug:/usr/lib/debug", root);
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *file = session ? dwfl_report_elf(session, path, path, -1, 0, true) : NULL;
    dwfl_report_end(session, NULL, NULL);
    for (int i = 1, end = file ? dwfl_module_getsymtab(file) : 0; i < end; i++) {
        const char *name =
            dwfl_module_getsym_info(file, i, &symbol, &address, &section, NULL, NULL);

        if (name && section != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
            address < LARGEST_MODULE && symbol.st_size < LARGEST_MODULE)
            APPEND(symbols, *count,
                   (struct symbol){(uint32_t)address, (uint32_t)(address + symbol.st_size), name});
    }
    return symbols;
}

static void add_unit(struct module *module, uint32_t start, uint32_t end)
{
    if (start < end && start >= module->code_start && end <= module->code_end &&
        module_bytes(module, start, end - start))
        APPEND(module->units, module->unit_count, (struct unit){.start = start, .end = end});
}

static void add_symbols(struct module *module, const char *path, const char *root)
{
    size_t count = 0;
    struct symbol *symbols = read_symbols(path, root, &count);

    for (size_t i = 0; i < count; i++)
        add_unit(module, symbols[i].start, symbols[i].end);
    sort_units(module);
    for (size_t i = 0; i < count; i++) {
        struct unit *unit = module_unit_at(module, symbols[i].start);

        module->names_hooks |= module_is_hook(symbols[i].name);
        if (unit && unit->start == symbols[i].start)
            APPEND(unit->names, unit->name_count, symbols[i].name);
        else
            module_mark(module, symbols[i].start, MARK_FIXED);
    }
    free(symbols);
}

/* Code that nothing describes may still branch into its neighbours. Padding is a unit too, until
 * it is seen to be that. */
static void add_gaps(struct module *module)
{
    size_t described = module->unit_count, next;
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));) {
        const char *name = name_of(module, section, &header);
        uint64_t at = header.sh_addr, end = at + header.sh_size;

        if (!(header.sh_flags & SHF_EXECINSTR) || end > module->code_end)
            continue;
        size_t first_gap = module->unit_count;
        bool is_plt = strncmp(name, ".plt", strlen(".plt")) == 0;
        for (next = 0; next < described && module->units[next].start < end; next++) {
            if (module->units[next].end <= at)
                continue;
            module->units[next].is_plt = is_plt;
            add_unit(module, (uint32_t)at, module->units[next].start);
            at = module->units[next].end;
        }
        add_unit(module, (uint32_t)at, (uint32_t)end);
        while (first_gap < module->unit_count)
            module->units[first_gap++].is_plt = is_plt;
    }
    sort_units(module);
}

const char *module_open(struct module *module, const char *path, const char *root)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    const char *refusal;
    GElf_Ehdr header;

    *module = (struct module){0};
    if (file < 0)
        return format_text("its file cannot be read (%s)", strerror(errno));
    elf_version(EV_CURRENT);
    module->elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    if (!module->elf || !gelf_getehdr(module->elf, &header))
        return "its file is no ELF file";
    if (header.e_machine != EM_X86_64 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return "only x86-64 code can be instrumented; rebuild it with kprf-cc";
    module->entry = header.e_entry;
    module->is_at_fixed_address = header.e_type == ET_EXEC;
    if ((refusal = read_segments(module)) || (refusal = read_sections(module)))
        return refusal;
    module->cfi = dwarf_getcfi_elf(module->elf);
    add_symbols(module, path, root);
    add_gaps(module);
    for (struct unit *unit = module->units; unit < module->units + module->unit_count; unit++)
        unit->bytes = module_bytes(module, unit->start, unit->end - unit->start);
    return NULL;
}
