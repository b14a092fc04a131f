#include "base/map.h"

#include "base/heap.h"
#include "base/invariant.h"
#include "base/lock.h"

#define FIRST_CAPACITY 16
/* Below this a mispredicted probe costs more than the memory that saves it. */
#define SPARSE_CAPACITY 4096

static size_t home_of(const struct map *map, uint64_t key)
{
    return scatter(key) >> (64 - __builtin_ctzl(map->capacity));
}

static struct map_slot *slot_for(const struct map *map, uint64_t key)
{
    size_t index = home_of(map, key);

    while (map->slots[index].key && map->slots[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->slots[index];
}

uint64_t map_get(const struct map *map, uint64_t key)
{
    if (!map->slots)
        return 0;
    const struct map_slot *slot = slot_for(map, key);
    return slot->key ? slot->value : 0;
}

static bool grow(struct map *map)
{
    struct map larger = {.capacity = MAX(map->capacity * 2, FIRST_CAPACITY), .count = map->count};

    lock_write();
    larger.slots = heap_alloc(larger.capacity * sizeof *larger.slots);
    if (larger.slots) {
        for (size_t i = 0; i < map->capacity; i++)
            if (map->slots[i].key)
                *slot_for(&larger, map->slots[i].key) = map->slots[i];
        map_free(map);
        *map = larger;
    }
    lock_release();
    return larger.slots != NULL;
}

bool map_put(struct map *map, uint64_t key, uint64_t value)
{
    size_t slots_per_key = map->capacity < SPARSE_CAPACITY ? 4 : 2;

    INVARIANT(key != 0);
    if (map->count * slots_per_key >= map->capacity && !grow(map))
        return false;
    struct map_slot *slot = slot_for(map, key);
    map->count += !slot->key;
    slot->value = value;
    signal_fence();
    slot->key = key;
    return true;
}

uint64_t map_remove(struct map *map, uint64_t key)
{
    const struct map_slot *slot = map->slots ? slot_for(map, key) : NULL;

    if (!slot || !slot->key)
        return 0;
    uint64_t value = slot->value;
    size_t mask = map->capacity - 1, hole = (size_t)(slot - map->slots);
    /* Later keys of the same run move back, so that no search stops at the hole. */
    for (size_t i = (hole + 1) & mask; map->slots[i].key; i = (i + 1) & mask) {
        if (((i - home_of(map, map->slots[i].key)) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].key = 0;
    map->count--;
    return value;
}

void map_free(struct map *map)
{
    lock_write();
    heap_free(map->slots, map->capacity * sizeof *map->slots);
    *map = (struct map){0};
    lock_release();
}

uint64_t map_text_key(const char *text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return hash | UINT64_C(1) << 63;
}
