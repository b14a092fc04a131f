/* A lane's cache of checked calls. It may forget any of them. */
#ifndef KPRF_EDGES_H
#define KPRF_EDGES_H

#include "record/lane.h"

/* Need the write lock. */
bool edges_create(struct lane *lane);
void edges_free(struct lane *lane);

/* Also finds an edge that has tags, which the fast path passes by. */
bool edges_find(const struct lane *lane, const struct call *call, struct tagged_target *found);
void edges_add(struct lane *lane, const struct call *call, struct tagged_target found);
void edges_clear(struct lane *lane);

#endif
