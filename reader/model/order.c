/* Puts the contexts in depth-first order, in linear time apart from sorting siblings. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "model/indexes.h"

static uint64_t *subtree_totals(const struct profile *profile, const uint64_t *self)
{
    uint64_t *totals = copy_array(self, profile->context_count, sizeof *totals);

    for (uint32_t id = profile->context_count; id--;) {
        uint32_t parent = profile->contexts[id].parent;
        if (parent != NO_ID)
            totals[parent] = plus(totals[parent], totals[id]);
    }
    return totals;
}

struct sibling_order {
    const struct context *contexts;
    const uint64_t *times;
};

static int compare_siblings(const void *left, const void *right, void *data)
{
    const struct sibling_order *order = data;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    if (order->times[a] != order->times[b])
        return COMPARE(order->times[b], order->times[a]);
    if (order->contexts[a].function != order->contexts[b].function)
        return COMPARE(order->contexts[a].function, order->contexts[b].function);
    return COMPARE(a, b);
}

/* The children of family f lie from starts[f] to starts[f + 1]. Family 0 is the top level, and
 * family id + 1 that of a context. */
struct families {
    uint32_t *starts, *children;
};

static struct families group_by_parent(const struct profile *profile)
{
    uint32_t count = profile->context_count;
    struct families families = {allocate((size_t)count + 3, sizeof(uint32_t)),
                                allocate(count, sizeof(uint32_t))};
    uint32_t *ends = families.starts + 1;

    for (uint32_t id = 0; id < count; id++)
        ends[profile->contexts[id].parent + 2]++;
    for (uint32_t family = 1; family <= count; family++)
        ends[family] += ends[family - 1];
    for (uint32_t id = 0; id < count; id++)
        families.children[ends[profile->contexts[id].parent + 1]++] = id;
    return families;
}

/* Leaves the size of each subtree in `end`. */
static void measure_subtrees(struct profile *profile)
{
    struct context *contexts = profile->contexts;

    for (uint32_t id = 0; id < profile->context_count; id++) {
        contexts[id].end = 1;
        contexts[id].depth =
            contexts[id].parent == NO_ID ? 0 : contexts[contexts[id].parent].depth + 1;
    }
    for (uint32_t id = profile->context_count; id--;)
        if (contexts[id].parent != NO_ID)
            contexts[contexts[id].parent].end += contexts[id].end;
}

static uint32_t *new_ids(const struct profile *profile)
{
    struct families families = group_by_parent(profile);
    uint64_t *times = subtree_totals(profile, profile->metrics[profile->time].context_self);
    struct sibling_order order = {profile->contexts, times};
    uint32_t *ids = allocate(profile->context_count, sizeof *ids);

    for (uint32_t family = 0; family <= profile->context_count; family++) {
        uint32_t *children = families.children + families.starts[family];
        uint32_t count = families.starts[family + 1] - families.starts[family];
        uint32_t next = family ? ids[family - 1] + 1 : 0;
        if (count > 1)
            qsort_r(children, count, sizeof *children, compare_siblings, &order);
        for (uint32_t i = 0; i < count; i++) {
            ids[children[i]] = next;
            next += profile->contexts[children[i]].end;
        }
    }
    free(times);
    free(families.starts);
    free(families.children);
    return ids;
}

static void move_contexts(struct profile *profile, const uint32_t *ids)
{
    struct context *moved = allocate(profile->context_count, sizeof *moved);

    for (uint32_t id = 0; id < profile->context_count; id++) {
        struct context context = profile->contexts[id];
        context.end += ids[id];
        if (context.parent != NO_ID)
            context.parent = ids[context.parent];
        moved[ids[id]] = context;
    }
    free(profile->contexts);
    profile->contexts = moved;
}

static void follow_contexts(struct profile *profile, enum kind_id kind_id, const uint32_t *ids)
{
    const struct kind *kind = record_kinds[kind_id];

    for (const struct field *field = kind->fields; kind->items && is_field(field); field++) {
        if (field->type != FIELD_ID || field->names != KIND_context)
            continue;
        for (uint32_t i = kind_count(profile, kind_id); i--;) {
            uint32_t *context = member_at(record_in(profile, kind, i), field->offset);
            *context = mapped(ids, *context);
        }
    }
}

void profile_follow_contexts(struct profile *profile, const uint32_t *ids)
{
    for (enum kind_id kind = 0; kind < KINDS; kind++)
        follow_contexts(profile, kind, ids);
}

static void move_values(const struct profile *profile, struct metric_values *values,
                        const uint32_t *ids)
{
    uint64_t *moved = allocate(profile->context_count, sizeof *moved);

    for (uint32_t id = 0; id < profile->context_count; id++)
        moved[ids[id]] = values->context_self[id];
    free(values->context_self);
    values->context_self = moved;
    values->context_total = subtree_totals(profile, moved);
}

void profile_order_contexts(struct profile *profile)
{
    measure_subtrees(profile);
    uint32_t *ids = new_ids(profile);
    move_contexts(profile, ids);
    profile_follow_contexts(profile, ids);
    for (size_t metric = 0; metric < METRIC_COUNT; metric++)
        if (profile->metrics[metric].recorded)
            move_values(profile, &profile->metrics[metric], ids);
    free(ids);
}
