/* Open addressing, with short keys in the slots. A large profile takes millions of look-ups, and
 * with a node for each entry, as in uthash, those were three quarters of the reader's time. */
#include "base/lookup.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/memory.h"

#define FIRST_CAPACITY 4

struct lookup_entry {
    uint32_t hash; /* 0 if the slot is free */
    uint32_t id;
    uint32_t size;
    bool is_apart; /* so the key has an address of its own */
    union {
        char bytes[sizeof(char *)];
        char *apart;
    };
};

static uint32_t hash_of(const void *key, size_t size)
{
    uint32_t hash = (uint32_t)XXH3_64bits(key, size);

    return hash ? hash : 1;
}

/* The key's slot, or the free one where it belongs. */
static struct lookup_entry *slot_for(const struct lookup *table, uint32_t hash, const void *key,
                                     size_t size)
{
    for (size_t at = hash;; at++) {
        struct lookup_entry *slot = &table->entries[at & (table->capacity - 1)];
        if (!slot->hash || (key && slot->hash == hash && slot->size == size &&
                            memcmp(slot->is_apart ? slot->apart : slot->bytes, key, size) == 0))
            return slot;
    }
}

static void grow(struct lookup *table)
{
    struct lookup old = *table;

    if (old.capacity > UINT32_MAX / 2)
        out_of_memory();
    table->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    table->entries = allocate(table->capacity, sizeof *table->entries);
    for (uint32_t i = 0; i < old.capacity; i++)
        if (old.entries[i].hash)
            *slot_for(table, old.entries[i].hash, NULL, 0) = old.entries[i];
    free(old.entries);
}

static struct lookup_entry *find_or_add(struct lookup *table, const void *key, size_t size,
                                        uint32_t id)
{
    uint32_t hash = hash_of(key, size);

    if (table->count >= table->capacity / 4 * 3)
        grow(table);
    struct lookup_entry *slot = slot_for(table, hash, key, size);
    if (slot->hash)
        return slot;
    table->count++;
    *slot = (struct lookup_entry){hash, id, (uint32_t)size, .is_apart = size > sizeof slot->bytes};
    if (slot->is_apart)
        slot->apart = copy_array(key, size, 1);
    else
        memcpy(slot->bytes, key, size);
    return slot;
}

uint32_t lookup_find(const struct lookup *table, const void *key, size_t size)
{
    const struct lookup_entry *slot =
        table->entries ? slot_for(table, hash_of(key, size), key, size) : NULL;

    return slot && slot->hash ? slot->id : LOOKUP_MISSING;
}

uint32_t lookup_add(struct lookup *table, const void *key, size_t size, uint32_t new_id)
{
    return find_or_add(table, key, size, new_id)->id;
}

const char *lookup_intern(struct lookup *table, const char *text)
{
    struct lookup_entry *slot = find_or_add(table, text, strlen(text) + 1, 0);

    if (!slot->is_apart) /* slots move */
        slot->apart = copy_text(text);
    slot->is_apart = true;
    return slot->apart;
}

void lookup_clear(struct lookup *table)
{
    for (uint32_t i = 0; i < table->capacity; i++)
        if (table->entries[i].is_apart)
            free(table->entries[i].apart);
    free(table->entries);
    *table = (struct lookup){0};
}
