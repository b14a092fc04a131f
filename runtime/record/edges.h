/* A lane's cache of checked calls. It may forget any of them. */
#ifndef KPRF_EDGES_H
#define KPRF_EDGES_H

#include "record/routines.h"

/* Need the write lock. */
bool edges_create(struct lane *lane);
void edges_free(struct lane *lane);

/* For a call that gets a frame. The first also finds an edge that has tags, which the fast path
 * passes by. */
bool edges_find(const struct lane *lane, const struct call *call, struct tagged_target *found);
void edges_add(struct lane *lane, const struct call *call, struct tagged_target found,
               struct site *site);

/* For a hook of a function that is not timed. `place` picks the set. */
void edges_put(struct lane *lane, uint64_t place, struct edge edge);

void edges_clear(struct lane *lane);

#endif
