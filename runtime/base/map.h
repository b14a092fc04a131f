/* A hash table from nonzero words to nonzero words. All zeros is an empty one. */
#ifndef KPRF_MAP_H
#define KPRF_MAP_H

#include "base/arch.h"

struct map_slot {
    uint64_t key, value;
};

struct map {
    struct map_slot *slots;
    size_t capacity, count;
};

/* 0 if the key is absent. */
uint64_t map_get(const struct map *map, uint64_t key);
/* Takes the lock if it has to grow. False for want of memory. */
bool map_put(struct map *map, uint64_t key, uint64_t value);
/* Returns the value that it had, or 0. */
uint64_t map_remove(struct map *map, uint64_t key);
/* Takes the lock. */
void map_free(struct map *map);

/* A key for a name. Two names with one key would be taken as the same. */
uint64_t map_text_key(const char *text);

#endif
