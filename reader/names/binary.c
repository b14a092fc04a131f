/* The open binaries, and their symbol tables. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "names/parts.h"

static struct lookup binary_ids;
static struct binary **binaries;
static uint32_t binary_count;

static bool changed_since(const char *path, uint64_t unix_ns)
{
    struct stat status;

    return stat(path, &status) != 0 || timespec_ns(status.st_mtim) > unix_ns;
}

static struct binary *open_anew(const char *path, const char *build_id,
                                const struct options *options)
{
    Elf *program = elf_open_matching(path, build_id), *debug = NULL;
    GElf_Shdr header;
    struct stat status;

    if (!elf_section(program, ".debug_info", &header) || !elf_section(program, ".symtab", &header))
        debug = elf_find_debug_file(program, path, build_id ? build_id : "", options);
    if (!program && !debug)
        return NULL;
    struct binary *binary = allocate(1, sizeof *binary);
    binary->program = program;
    binary->debug = debug;
    binary->built_ns = program && stat(path, &status) == 0 ? timespec_ns(status.st_mtim) : 0;
    return binary;
}

struct binary *binary_open(const char *path, const char *build_id, uint64_t unchanged_since_ns,
                           const struct options *options)
{
    if (build_id && !*build_id && changed_since(path, unchanged_since_ns))
        return NULL;
    char *key = format_text("%s %s", build_id ? build_id : "any", path);
    uint32_t id = lookup_add(&binary_ids, key, strlen(key), binary_count);

    free(key);
    if (id == binary_count)
        APPEND(binaries, binary_count, open_anew(path, build_id, options));
    return binaries[id];
}

/* Of several names for one function, prefer what a programmer would have written. */
static uint32_t rank_of(const GElf_Sym *symbol, const char *name)
{
    uint32_t is_empty = symbol->st_size == 0;
    uint32_t is_local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL;
    uint32_t underscores = (uint32_t)least(strspn(name, "_"), 3);

    return is_empty << 20 | underscores << 17 | is_local << 16 |
           (uint32_t)least(strlen(name), UINT16_MAX);
}

/* A name that a library keeps only for old programs. In .symtab it has one @, and not two. */
static bool is_superseded(Elf_Data *versions, int index, const char *name)
{
    enum { HIDDEN_VERSION = 0x8000 };
    const char *version = strchr(name, '@');
    GElf_Versym number;

    return gelf_getversym(versions, index, &number) ? number & HIDDEN_VERSION
                                                    : version && version[1] != '@';
}

static void add_symbols(struct binary *binary, Elf *elf, const char *table)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    Elf_Data *versions = strcmp(table, ".dynsym") == 0
                             ? elf_getdata(elf_section(elf, ".gnu.version", &header), NULL)
                             : NULL;
    Elf_Scn *section = elf_section(elf, table, &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    uint32_t file = 0;

    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        int type = GELF_ST_TYPE(symbol.st_info);
        int binding = GELF_ST_BIND(symbol.st_info);
        /* GNU ld lists the global symbols that it made local after a file without a name. */
        if (type == STT_FILE)
            file = name && *name ? (uint32_t)i : 0;
        if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_OBJECT) ||
            symbol.st_shndx == SHN_UNDEF || !name || !*name)
            continue;
        bool is_second_name = binding == STB_WEAK || is_superseded(versions, i, name);
        if (strchr(name, '@'))
            name = format_text("%.*s", (int)strcspn(name, "@"), name);
        struct span span = {symbol.st_value, symbol.st_size, name, rank_of(&symbol, name)};
        spans_add(type == STT_OBJECT ? &binary->objects : &binary->symbols, span);
        if (type == STT_OBJECT)
            continue;
        bool is_static = binding == STB_LOCAL && GELF_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT;
        APPEND(binary->functions, binary->function_count,
               (struct function_symbol){{name, symbol.st_value, symbol.st_size},
                                        is_static ? file : 0,
                                        is_second_name,
                                        type == STT_GNU_IFUNC,
                                        LOOKUP_MISSING,
                                        LOOKUP_MISSING});
    }
}

void binary_read_symbols(struct binary *binary)
{
    if (binary->has_symbols)
        return;
    add_symbols(binary, binary->program, ".symtab");
    if (!binary->symbols.count)
        add_symbols(binary, binary->debug, ".symtab");
    if (!binary->symbols.count) {
        add_symbols(binary, binary->program, ".dynsym");
        add_symbols(binary, binary->embedded = elf_embedded_symbols(binary->program), ".symtab");
    }
    add_plt_stubs(&binary->symbols, binary->program);
    binary->has_symbols = true;
}

static bool find_in(struct spans *spans, uint64_t address, struct symbol *symbol)
{
    const struct span *span = spans_find(spans, address);

    if (span)
        *symbol = (struct symbol){span->item, span->start, span->size};
    return span != NULL;
}

bool binary_symbol(struct binary *binary, uint64_t address, struct symbol *symbol)
{
    if (!binary)
        return false;
    binary_read_symbols(binary);
    return find_in(&binary->symbols, address, symbol);
}

bool binary_object(struct binary *binary, uint64_t address, struct symbol *symbol)
{
    if (!binary)
        return false;
    binary_read_symbols(binary);
    return find_in(&binary->objects, address, symbol);
}

uint64_t binary_built_ns(const struct binary *binary)
{
    return binary ? binary->built_ns : 0;
}

uint64_t binary_base(struct binary *binary)
{
    GElf_Phdr header;

    for (int i = 0;
         binary && gelf_getphdr(binary->program ? binary->program : binary->debug, i, &header); i++)
        if (header.p_type == PT_LOAD)
            return header.p_vaddr;
    return 0;
}
