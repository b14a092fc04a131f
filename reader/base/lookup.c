#include "base/lookup.h"

#include "base/memory.h"

#define uthash_fatal(message) out_of_memory()
#include <uthash.h>

struct lookup_entry {
    UT_hash_handle hh;
    uint32_t id;
    char key[];
};

static struct lookup_entry *find_entry(const struct lookup *table, const void *key, size_t size)
{
    struct lookup_entry *entry = NULL;

    HASH_FIND(hh, table->entries, key, (unsigned)size, entry);
    return entry;
}

static struct lookup_entry *find_or_add(struct lookup *table, const void *key, size_t size,
                                        uint32_t id)
{
    struct lookup_entry *entry = find_entry(table, key, size);

    if (entry)
        return entry;
    entry = allocate(1, sizeof *entry + size);
    entry->id = id;
    memcpy(entry->key, key, size);
    HASH_ADD_KEYPTR(hh, table->entries, entry->key, (unsigned)size, entry);
    return entry;
}

uint32_t lookup_find(const struct lookup *table, const void *key, size_t size)
{
    const struct lookup_entry *entry = find_entry(table, key, size);

    return entry ? entry->id : LOOKUP_MISSING;
}

uint32_t lookup_add(struct lookup *table, const void *key, size_t size, uint32_t new_id)
{
    return find_or_add(table, key, size, new_id)->id;
}

const char *lookup_intern(struct lookup *table, const char *text)
{
    return find_or_add(table, text, strlen(text) + 1, 0)->key;
}

void lookup_clear(struct lookup *table)
{
    struct lookup_entry *entry = table->entries;

    HASH_CLEAR(hh, table->entries);
    while (entry) {
        struct lookup_entry *next = entry->hh.next;
        free(entry);
        entry = next;
    }
}
