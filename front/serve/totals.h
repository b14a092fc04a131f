/* The statistics of many processes over time. One that only rises keeps what ended processes gave
 * it; any other is the sum over those that are alive. */
#ifndef FRONT_SERVE_TOTALS_H
#define FRONT_SERVE_TOTALS_H

#include "print/statistics.h"
#include "remote/follow.h"

struct totals {
    struct figures figures;
    struct lookup by_name;
};

/* Call this before the living processes are added anew. */
void totals_clear_levels(struct totals *totals);

/* `whole` is all that the process has recorded. Keeps its figures in its `data`. */
void totals_add(struct totals *totals, struct followed *process, const struct profile *whole,
                bool was_reset);

void totals_free(struct totals *totals);

#endif
