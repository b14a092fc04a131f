/* The call graph: contexts summed by caller and callee. Their numbers of calls come from the
 * arcs, where the profile has those. */
#ifndef READER_MODEL_EDGES_H
#define READER_MODEL_EDGES_H

#include "model/model.h"

/* Which calls add their total to an edge, so that recursion is not counted again and again. */
enum edge_rule {
    EDGE_OUTERMOST_CALLEE, /* the callee was not yet open: its edges add up to its total */
    EDGE_OUTERMOST_EDGE,   /* no call along the same edge was open */
};

struct edge {
    uint32_t caller; /* NO_ID for calls at the top */
    uint32_t callee;
    uint32_t flags;         /* enum context_flag, of any of its contexts */
    uint32_t counted_until; /* the end of the last context that added its total */
    uint64_t *self, *total; /* the callee's, one for each metric */
};

struct edges {
    struct edge *items; /* by caller and then callee, so those at the top are last */
    uint32_t count;
};

/* The profile must be finished. */
struct edges edges_collect(const struct profile *profile, const enum metric *metrics,
                           uint32_t metric_count, enum edge_rule rule);
void edges_free(struct edges *edges);

#endif
