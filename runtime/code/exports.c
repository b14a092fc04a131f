#include "code/exports.h"

/* The table that an entry of the dynamic section points to, or NULL. */
static const void *table_of(const struct image *image, int64_t tag)
{
    const Elf64_Phdr *header = image_header(image, PT_DYNAMIC);
    const Elf64_Dyn *entry = header ? (const Elf64_Dyn *)(image->bias + header->p_vaddr) : NULL;

    while (entry && entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    if (!entry || entry->d_tag != tag)
        return NULL;
    /* The loader adds the bias, unless the section is read-only. */
    uintptr_t address = entry->d_un.d_ptr;
    address += image_segment(image, address) ? 0 : image->bias;
    return image_segment(image, address) ? (const void *)address : NULL;
}

/* Nothing states the number of symbols, but the last one ends the last chain of the hash table. */
static size_t count_by_gnu_hash(const uint32_t *table)
{
    enum { BUCKET_COUNT, FIRST_HASHED, FILTER_WORDS, HEADER_SIZE = 4 };
    const uint32_t *buckets = table + HEADER_SIZE + (size_t)table[FILTER_WORDS] * 2;
    const uint32_t *chains = buckets + table[BUCKET_COUNT];
    uint32_t last = 0;

    for (uint32_t i = 0; i < table[BUCKET_COUNT]; i++)
        last = MAX(last, buckets[i]);
    if (last < table[FIRST_HASHED])
        return table[FIRST_HASHED];
    while (!(chains[last - table[FIRST_HASHED]] & 1))
        last++;
    return (size_t)last + 1;
}

void exports_each(const struct image *image, elf_visitor *visit, void *data)
{
    enum { CHAIN_COUNT = 1 };
    const Elf64_Sym *entries = table_of(image, DT_SYMTAB);
    const char *names = table_of(image, DT_STRTAB);
    const uint32_t *gnu_hash = table_of(image, DT_GNU_HASH), *hash = table_of(image, DT_HASH);

    if (!entries || !names || !(hash || gnu_hash))
        return;
    size_t count = hash ? hash[CHAIN_COUNT] : count_by_gnu_hash(gnu_hash);
    for (size_t i = 0; i < count; i++)
        elf_visit_entry(&entries[i], names + entries[i].st_name, true, visit, data);
}
