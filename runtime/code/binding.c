#include "code/binding.h"

#include <string.h>
#include <sys/auxv.h>

#define HIDDEN_VERSION 0x8000
#define OLDEST_VERSION 2

struct search {
    const struct linkage *module;
    const char *name, *version;
    const Elf64_Sym *newest; /* serves an import without a version, failing the oldest */
};

static const char *version_name(const struct linkage *module, unsigned number)
{
    for (const Elf64_Verdef *version = module->defined_versions; version;) {
        const Elf64_Verdaux *text = (const void *)((const char *)version + version->vd_aux);
        if (version->vd_ndx == number)
            return module->strings + text->vda_name;
        version =
            version->vd_next ? (const void *)((const char *)version + version->vd_next) : NULL;
    }
    return "";
}

static bool matches(struct search *search, uint32_t index)
{
    const struct linkage *module = search->module;
    const Elf64_Sym *symbol = &module->symbols[index];

    if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL ||
        strcmp(module->strings + symbol->st_name, search->name) != 0)
        return false;
    unsigned version = module->versions ? module->versions[index] : VER_NDX_GLOBAL;
    unsigned number = version & ~(unsigned)HIDDEN_VERSION;
    if (search->version)
        return version <= VER_NDX_GLOBAL ||
               strcmp(version_name(module, number), search->version) == 0;
    if (!(version & HIDDEN_VERSION))
        search->newest = symbol;
    return number <= OLDEST_VERSION;
}

/* The table holds four counts, a Bloom filter, the buckets, and a hash for each symbol whose
 * lowest bit ends a bucket. */
static uint32_t search_gnu_hash(struct search *search)
{
    const uint32_t *table = search->module->gnu_hash;
    uint32_t bucket_count = table[0], first_hashed = table[1], hash = 5381;
    const uint32_t *buckets = table + 4 + 2 * (size_t)table[2], *hashes = buckets + bucket_count;

    for (const char *letter = search->name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        if ((hashes[index - first_hashed] | 1) == (hash | 1) && matches(search, index))
            return index;
        if (hashes[index - first_hashed] & 1)
            break;
    }
    return 0;
}

/* The older hash table is rare, and serves only to tell how many symbols there are. */
static uint32_t search_all(struct search *search)
{
    for (uint32_t index = 1; search->module->hash && index < search->module->hash[1]; index++)
        if (matches(search, index))
            return index;
    return 0;
}

const Elf64_Sym *binding_find(const struct linkage *module, const char *name, const char *version)
{
    struct search search = {module, name, version, NULL};
    uint32_t index = module->gnu_hash ? search_gnu_hash(&search) : search_all(&search);

    return index ? &module->symbols[index] : search.newest;
}

uintptr_t binding_function(const struct linkage *module, const char *name, const char *version)
{
    const Elf64_Sym *symbol = binding_find(module, name, version);

    if (!symbol)
        return 0;
    uintptr_t address = module->image.bias + symbol->st_value;
    if (ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC)
        return address;
    /* aarch64 passes these to a resolver, and x86-64's ignore them. */
    const uint64_t has_second_argument = UINT64_C(1) << 62;
    const uint64_t abilities[] = {3 * sizeof(uint64_t), getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};
    return ((uintptr_t(*)(uint64_t, const uint64_t *))address)(abilities[1] | has_second_argument,
                                                               abilities);
}

uintptr_t binding_resolve(const struct scope *scope, const struct linkage *importer,
                          const struct slot *slot)
{
    const char *version = linkage_version_asked(importer, slot);
    const struct linkage *late = scope->modules + scope->first_late, *found = NULL;
    bool takes_first = importer < late || !scope->has_deep_binding;

    for (const struct linkage *at = scope->modules; at < scope->modules + scope->count; at++) {
        if (!binding_find(at, slot->name, version))
            continue;
        if (found)
            return 0;
        found = at;
        if (found < late && takes_first)
            break;
    }
    /* The loader keeps any other late library loaded for the importer's sake, and we cannot. */
    if (!found || (found >= late && !linkage_needs(importer, found)))
        return 0;
    return binding_function(found, slot->name, version);
}

const struct linkage *binding_module_at(const struct scope *scope, uintptr_t address)
{
    for (size_t i = 0; i < scope->count; i++)
        if (linkage_holds(&scope->modules[i], address))
            return &scope->modules[i];
    return NULL;
}

static bool defines_libc_versions(const struct linkage *module)
{
    return strncmp(version_name(module, OLDEST_VERSION), "GLIBC_", strlen("GLIBC_")) == 0;
}

/* An interposer has to look up the function that it stands in front of. */
bool binding_is_like_libc(const struct scope *scope, uintptr_t function)
{
    const struct linkage *module = binding_module_at(scope, function);

    if (!module || in_runtime(function) || defines_libc_versions(module))
        return true;
    for (struct slot slot = {0}; linkage_next_slot(module, &slot);)
        if (slot.is_import && (strcmp(slot.name, "dlsym") == 0 || strcmp(slot.name, "dlvsym") == 0))
            return true;
    return false;
}
