/* Adding contexts and their values. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "model/indexes.h"

/* A context's first few children form a list, which costs little memory. The others are in a
 * hash table of that context's own: one table for all would miss the cache on a large tree. */
#define LISTED_CHILDREN 8

/* Returns the child if the list has it. Otherwise says whether the list has room. */
static uint32_t find_listed(const struct profile *profile, uint32_t parent, uint32_t function,
                            bool *has_room)
{
    const struct context_links *links = profile->indexes->links;
    unsigned length = 0;

    *has_room = false;
    if (parent == NO_ID)
        return NO_ID;
    for (uint32_t id = links[parent].first_child; id != NO_ID; id = links[id].next_sibling) {
        if (profile->contexts[id].function == function)
            return id;
        length++;
    }
    *has_room = length < LISTED_CHILDREN;
    return NO_ID;
}

uint32_t profile_find_context(const struct profile *profile, uint32_t tree, uint32_t parent,
                              uint32_t function)
{
    const struct profile_indexes *indexes = profile->indexes;
    const uint32_t key[] = {tree, function};
    bool has_room;
    uint32_t id = find_listed(profile, parent, function, &has_room);

    if (parent == NO_ID)
        return lookup_find(&indexes->by_key[KIND_context], key, sizeof key);
    if (id != NO_ID || indexes->links[parent].overflow == NO_ID)
        return id;
    return lookup_find(&indexes->overflows[indexes->links[parent].overflow], key, sizeof key);
}

static struct lookup *table_under(struct profile_indexes *indexes, uint32_t parent)
{
    if (parent == NO_ID)
        return &indexes->by_key[KIND_context];
    if (indexes->links[parent].overflow == NO_ID) {
        indexes->links[parent].overflow = indexes->overflow_count;
        APPEND(indexes->overflows, indexes->overflow_count, (struct lookup){0});
    }
    return &indexes->overflows[indexes->links[parent].overflow];
}

static void grow(struct profile *profile)
{
    struct profile_indexes *indexes = profile->indexes;

    if (indexes->context_capacity > INT32_MAX)
        out_of_memory();
    uint32_t capacity = indexes->context_capacity ? indexes->context_capacity * 2 : 256;
    profile->contexts = reallocate(profile->contexts, capacity, sizeof *profile->contexts);
    indexes->links = reallocate(indexes->links, capacity, sizeof *indexes->links);
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        struct metric_values *values = &profile->metrics[i];
        if (values->recorded)
            values->context_self = reallocate(values->context_self, capacity, sizeof(uint64_t));
    }
    indexes->context_capacity = capacity;
}

static uint32_t append(struct profile *profile, struct context context)
{
    if (profile->context_count == profile->indexes->context_capacity)
        grow(profile);
    uint32_t id = profile->context_count++;
    profile->contexts[id] = context;
    profile->indexes->links[id] = (struct context_links){NO_ID, NO_ID, NO_ID};
    for (size_t i = 0; i < METRIC_COUNT; i++)
        if (profile->metrics[i].recorded)
            profile->metrics[i].context_self[id] = 0;
    return id;
}

uint32_t profile_context(struct profile *profile, uint32_t tree, uint32_t parent, uint32_t function)
{
    const uint32_t key[] = {tree, function};
    bool has_room;
    uint32_t id = find_listed(profile, parent, function, &has_room);

    if (id == NO_ID && !has_room)
        id = lookup_add(table_under(profile->indexes, parent), key, sizeof key,
                        profile->context_count);
    if (id < profile->context_count)
        return id;
    id = append(profile, (struct context){.parent = parent, .function = function, .tree = tree});
    if (has_room) {
        struct context_links *links = profile->indexes->links;
        links[id].next_sibling = links[parent].first_child;
        links[parent].first_child = id;
    }
    return id;
}

void profile_take_contexts(struct profile *profile, struct profile *taken)
{
    struct profile_indexes *indexes = profile->indexes;

    taken->contexts = profile->contexts;
    taken->context_count = profile->context_count;
    profile->contexts = NULL;
    profile->context_count = indexes->context_capacity = 0;
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        taken->metrics[i] = profile->metrics[i];
        profile->metrics[i].context_self = NULL;
    }
    lookup_clear(&indexes->by_key[KIND_context]);
    while (indexes->overflow_count)
        lookup_clear(&indexes->overflows[--indexes->overflow_count]);
    free(indexes->overflows);
    indexes->overflows = NULL;
}

void profile_record(struct profile *profile, enum metric metric)
{
    struct metric_values *values = &profile->metrics[metric];

    if (values->recorded)
        return;
    values->recorded = true;
    values->context_self = allocate(profile->indexes->context_capacity, sizeof(uint64_t));
}

void profile_charge(struct profile *profile, enum metric metric, uint32_t context, uint64_t amount)
{
    profile_record(profile, metric);
    uint64_t *self = &profile->metrics[metric].context_self[context];
    *self = plus(*self, amount);
}
