#include "model/sites.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "model/arcs.h"

static int compare_sites(const void *left, const void *right)
{
    const struct site *a = left, *b = right;

    if (a->caller != b->caller)
        return COMPARE(a->caller, b->caller);
    if (a->callee != b->callee)
        return COMPARE(a->callee, b->callee);
    return a->tree != b->tree ? COMPARE(a->tree, b->tree) : COMPARE(a->location, b->location);
}

struct sites sites_collect(const struct profile *profile)
{
    struct sites sites = {allocate(profile->arc_count, sizeof *sites.items), 0};
    uint64_t *unexplained = allocate(profile->function_count, sizeof *unexplained);
    const struct arc *arc, *end = profile->arcs + profile->arc_count;

    for (uint32_t id = 0; id < profile->context_count; id++) {
        uint64_t *calls = &unexplained[profile->contexts[id].function];
        *calls = plus(*calls, context_self(profile, METRIC_CALLS, id));
    }
    for (arc = profile->arcs; arc < end; arc++)
        unexplained[arc->callee] = minus(unexplained[arc->callee], arc->calls);
    for (arc = profile->arcs; arc < end; arc++)
        if (arc->caller != NO_ID && !(arc->flags & ARC_INDIRECT) && !unexplained[arc->callee])
            sites.items[sites.count++] = (struct site){
                arc->caller, arc->callee, arc->tree, arc->location, arc->host, arc->calls, arc->ns};
    qsort(sites.items, sites.count, sizeof *sites.items, compare_sites);
    free(unexplained);
    return sites;
}

struct sites sites_between(struct sites all, uint32_t caller, uint32_t callee, uint32_t tree)
{
    const struct site first = {caller, callee, tree, .location = 0};
    const struct site last = {caller, callee, tree, .location = NO_ID};
    uint32_t low = 0, end;

    for (uint32_t high = all.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (compare_sites(&all.items[middle], &first) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (end = low; end < all.count && compare_sites(&all.items[end], &last) <= 0;)
        end++;
    return (struct sites){all.items + low, end - low};
}

struct site sites_sum(struct sites sites)
{
    struct site sum = {0};

    for (uint32_t i = 0; i < sites.count; i++) {
        sum.calls = plus(sum.calls, sites.items[i].calls);
        sum.ns = plus(sum.ns, sites.items[i].ns);
    }
    return sum;
}
