/* A hash table from any bytes to an id. Start with `struct lookup table = {0}`. */
#ifndef READER_BASE_LOOKUP_H
#define READER_BASE_LOOKUP_H

#include <stddef.h>
#include <stdint.h>

#define LOOKUP_MISSING UINT32_MAX

struct lookup {
    struct lookup_entry *entries; /* NULL while it is empty */
    uint32_t count, capacity;
};

/* Keys are copied and compared as bytes, so they must have no padding. */
uint32_t lookup_find(const struct lookup *table, const void *key, size_t size);

/* Returns the key's id, after giving it `new_id` if it had none. */
uint32_t lookup_add(struct lookup *table, const void *key, size_t size, uint32_t new_id);

/* Returns the table's own copy of a text, which lives until lookup_clear. */
const char *lookup_intern(struct lookup *table, const char *text);

void lookup_clear(struct lookup *table);

#endif
