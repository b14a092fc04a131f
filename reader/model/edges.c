#include "model/edges.h"

#include <stdlib.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "model/arcs.h"

static struct edge *edge_between(struct edges *edges, struct lookup *index, uint32_t caller,
                                 uint32_t callee, size_t metric_count)
{
    uint32_t key[] = {caller, callee};
    uint32_t id = lookup_add(index, key, sizeof key, edges->count);

    if (id == edges->count) {
        uint64_t *values = allocate(2 * metric_count, sizeof *values);
        APPEND(edges->items, edges->count,
               (struct edge){caller, callee, .self = values, .total = values + metric_count});
    }
    return &edges->items[id];
}

static int by_ends(const void *left, const void *right)
{
    const struct edge *a = left, *b = right;

    return a->caller != b->caller ? COMPARE(a->caller, b->caller) : COMPARE(a->callee, b->callee);
}

/* By function: whether arcs hold all its calls. They do not in a profile of 0.1, or a full one. */
static bool *find_covered(const struct profile *profile)
{
    uint64_t *calls = allocate(profile->function_count, sizeof *calls);
    bool *is_covered = allocate(profile->function_count, sizeof *is_covered);

    for (const struct arc *arc = profile->arcs; arc < profile->arcs + profile->arc_count; arc++)
        calls[arc->callee] = plus(calls[arc->callee], arc->calls);
    /* In a running process, they may have been read a moment later than the contexts. */
    for (uint32_t id = 0; id < profile->function_count; id++)
        is_covered[id] = calls[id] && calls[id] >= function_self(profile, METRIC_CALLS, id);
    free(calls);
    return is_covered;
}

/* Paths may have their counts by estimate, or be missing. Arcs are exact. */
static void count_by_arcs(const struct profile *profile, struct edges *edges, struct lookup *index,
                          uint32_t metric, uint32_t metric_count)
{
    bool *is_covered = find_covered(profile);

    for (struct edge *edge = edges->items; edge < edges->items + edges->count; edge++) {
        if (is_covered[edge->callee]) {
            edge->self[metric] = 0;
            edge->flags &= ~(uint32_t)CONTEXT_CALLS_ESTIMATED;
        }
    }
    for (const struct arc *arc = profile->arcs; arc < profile->arcs + profile->arc_count; arc++) {
        if (!is_covered[arc->callee] || !arc->calls)
            continue;
        struct edge *edge = edge_between(edges, index, arc->caller, arc->callee, metric_count);
        edge->self[metric] = plus(edge->self[metric], arc->calls);
        edge->flags |= arc->flags & ARC_ESTIMATED ? CONTEXT_CALLS_ESTIMATED : 0;
    }
    free(is_covered);
}

struct edges edges_collect(const struct profile *profile, const enum metric *metrics,
                           uint32_t metric_count, enum edge_rule rule)
{
    struct edges edges = {0};
    struct lookup index = {0};

    for (uint32_t id = 0; id < profile->context_count; id++) {
        const struct context *context = &profile->contexts[id];
        uint32_t caller =
            context->parent == NO_ID ? NO_ID : profile->contexts[context->parent].function;
        struct edge *edge = edge_between(&edges, &index, caller, context->function, metric_count);
        bool counts = rule == EDGE_OUTERMOST_EDGE ? id >= edge->counted_until : !context->recursive;
        edge->flags |= context->flags;
        if (counts)
            edge->counted_until = context->end;
        for (uint32_t i = 0; i < metric_count; i++) {
            enum metric metric = metrics[i];
            edge->self[i] = plus(edge->self[i], context_self(profile, metric, id));
            if (counts)
                edge->total[i] = plus(edge->total[i], context_total(profile, metric, id));
        }
    }
    for (uint32_t i = 0; i < metric_count && profile->arc_count; i++)
        if (metrics[i] == METRIC_CALLS)
            count_by_arcs(profile, &edges, &index, i, metric_count);
    lookup_clear(&index);
    if (edges.items)
        qsort(edges.items, edges.count, sizeof *edges.items, by_ends);
    return edges;
}

void edges_free(struct edges *edges)
{
    for (uint32_t id = 0; id < edges->count; id++)
        free(edges->items[id].self);
    free(edges->items);
}
