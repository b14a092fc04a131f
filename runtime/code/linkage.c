#include "code/linkage.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/attached.h"
#include "base/map.h"

#ifdef __x86_64__
enum { TO_CALL = R_X86_64_JUMP_SLOT, TO_ADDRESS = R_X86_64_GLOB_DAT, TO_DATA = R_X86_64_64 };
#else
enum { TO_CALL = R_AARCH64_JUMP_SLOT, TO_ADDRESS = R_AARCH64_GLOB_DAT, TO_DATA = R_AARCH64_ABS64 };
#endif

/* On aarch64: the function keeps more registers than the usual convention does. */
#define OWN_CONVENTION 0x80
#define VERSION_NUMBER 0x7fff

static uint64_t number_of(const struct linkage *linkage, int64_t tag)
{
    for (const Elf64_Dyn *entry = linkage->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader has added the bias to some entries, and not to others. */
static const void *table_of(const struct linkage *linkage, int64_t tag)
{
    uintptr_t address = number_of(linkage, tag);

    if (address && !linkage_holds(linkage, address))
        address += linkage->image.bias;
    return (const void *)address;
}

bool linkage_read(struct linkage *linkage, struct image image)
{
    const Elf64_Phdr *header = image_header(&image, PT_DYNAMIC);

    *linkage = (struct linkage){.image = image};
    if (!header)
        return false;
    image_extent(&image, &linkage->start, &linkage->end);
    linkage->dynamic = (const Elf64_Dyn *)(image.bias + header->p_vaddr);
    linkage->symbols = table_of(linkage, DT_SYMTAB);
    linkage->strings = table_of(linkage, DT_STRTAB);
    if (!linkage->symbols || !linkage->strings)
        return false;
    linkage->own_name = linkage->strings + number_of(linkage, DT_SONAME);
    linkage->versions = table_of(linkage, DT_VERSYM);
    linkage->needed_versions = table_of(linkage, DT_VERNEED);
    linkage->defined_versions = table_of(linkage, DT_VERDEF);
    linkage->gnu_hash = table_of(linkage, DT_GNU_HASH);
    linkage->hash = table_of(linkage, DT_HASH);
    linkage->call_relocations = table_of(linkage, DT_JMPREL);
    linkage->call_relocation_count = number_of(linkage, DT_PLTRELSZ) / sizeof(Elf64_Rela);
    /* Most relocations name no symbol, and those come first. */
    size_t count = number_of(linkage, DT_RELASZ) / sizeof(Elf64_Rela);
    size_t nameless = MIN(number_of(linkage, DT_RELACOUNT), count);
    linkage->relocations = table_of(linkage, DT_RELA);
    linkage->relocations += nameless;
    linkage->relocation_count = count - nameless;
    return true;
}

static bool read_slot(const struct linkage *linkage, const Elf64_Rela *entry, struct slot *slot)
{
    uint64_t type = ELF64_R_TYPE(entry->r_info);
    const Elf64_Sym *symbol = &linkage->symbols[ELF64_R_SYM(entry->r_info)];
    unsigned symbol_type = ELF64_ST_TYPE(symbol->st_info);

    /* -z mark-plt keeps the place of a PLT entry in the addend, which the loader ignores. */
    if ((type != TO_CALL && ((type != TO_ADDRESS && type != TO_DATA) || entry->r_addend)) ||
        entry->r_offset % sizeof(uintptr_t) || (symbol->st_other & OWN_CONVENTION))
        return false;
    slot->place = (uintptr_t *)(linkage->image.bias + entry->r_offset);
    slot->name = linkage->strings + symbol->st_name;
    slot->symbol = (uint32_t)ELF64_R_SYM(entry->r_info);
    slot->use = type == TO_CALL ? SLOT_CALL : type == TO_ADDRESS ? SLOT_ADDRESS : SLOT_DATA;
    slot->is_import = symbol->st_shndx == SHN_UNDEF;
    return type == TO_CALL || symbol_type == STT_FUNC || symbol_type == STT_GNU_IFUNC;
}

bool linkage_next_slot(const struct linkage *linkage, struct slot *slot)
{
    size_t calls = linkage->call_relocation_count;

    while (slot->next < calls + linkage->relocation_count) {
        size_t at = slot->next++;
        if (read_slot(linkage,
                      at < calls ? &linkage->call_relocations[at]
                                 : &linkage->relocations[at - calls],
                      slot))
            return true;
    }
    return false;
}

const char *linkage_version_asked(const struct linkage *linkage, const struct slot *slot)
{
    const Elf64_Verneed *library = linkage->versions ? linkage->needed_versions : NULL;

    while (library) {
        const Elf64_Vernaux *version = (const void *)((const char *)library + library->vn_aux);
        for (unsigned i = 0; i < library->vn_cnt; i++) {
            if (((version->vna_other ^ linkage->versions[slot->symbol]) & VERSION_NUMBER) == 0)
                return linkage->strings + version->vna_name;
            version = (const void *)((const char *)version + version->vna_next);
        }
        library =
            library->vn_next ? (const void *)((const char *)library + library->vn_next) : NULL;
    }
    return NULL;
}

bool linkage_asks_libc(const struct linkage *linkage, const struct slot *slot)
{
    const char *version = linkage_version_asked(linkage, slot);

    return version && strncmp(version, "GLIBC_", strlen("GLIBC_")) == 0;
}

bool linkage_needs(const struct linkage *linkage, const struct linkage *other)
{
    const char *slash = strrchr(other->image.name, '/');

    for (const Elf64_Dyn *entry = linkage->dynamic; entry->d_tag != DT_NULL; entry++) {
        const char *name = linkage->strings + (entry->d_tag == DT_NEEDED ? entry->d_un.d_val : 0);
        if (*name && (strcmp(name, other->own_name) == 0 || strcmp(name, other->image.name) == 0 ||
                      (slash && strcmp(name, slash + 1) == 0)))
            return true;
    }
    return false;
}

/* The loader protects only the whole pages of PT_GNU_RELRO. */
static bool is_protected(const struct image *image, uintptr_t page, uintptr_t page_size)
{
    const Elf64_Phdr *range = image_header(image, PT_GNU_RELRO);
    uintptr_t start = range ? image->bias + range->p_vaddr : 0;

    return range && page >= (start & -page_size) && page < ((start + range->p_memsz) & -page_size);
}

static bool replace_word(const struct image *image, uintptr_t *place, uintptr_t old,
                         uintptr_t value)
{
    const Elf64_Phdr *segment = image_segment(image, (uintptr_t)place);
    uintptr_t page_size = (uintptr_t)getpagesize(), page = (uintptr_t)place & -page_size;
    bool was_protected = is_protected(image, page, page_size);

    if (!segment || !(segment->p_flags & PF_W) ||
        (was_protected && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0))
        return false;
    __atomic_compare_exchange_n(place, &old, value, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    if (was_protected)
        mprotect((void *)page, page_size, PROT_READ);
    return true;
}

/* What each word held before an attached runtime changed it. */
static struct map originals;

bool linkage_write(const struct linkage *linkage, uintptr_t *place, uintptr_t old, uintptr_t value)
{
    if (attached.is_late && !in_runtime(old) && !map_put(&originals, (uintptr_t)place, old))
        return false;
    return replace_word(&linkage->image, place, old, value);
}

/* Another module may have taken the place of the one that was changed. */
void linkage_restore_all(void)
{
    for (size_t i = 0; i < originals.capacity; i++) {
        uintptr_t *place = (uintptr_t *)originals.slots[i].key;
        struct image image;
        if (place && image_find_idle((uintptr_t)place, true, &image) &&
            image_segment(&image, (uintptr_t)place) && in_runtime(load_relaxed(place)))
            replace_word(&image, place, load_relaxed(place), originals.slots[i].value);
    }
}
