/* Which calls get stubs, and when. Most of the cost of a change is that of opening its page. So a
 * lane keeps an order for each call that could have a stub, and once one site has proved hot, those
 * that are warm go with it. The caller has acquired the lane. */
#ifndef KPRF_ORDERS_H
#define KPRF_ORDERS_H

#include "record/origins.h"

/* Gives a count-only call its edge. That has no target, and keeps the order in its place. */
void orders_place(struct lane *lane, const struct call *call, const struct origin *origin,
                  struct site *entry, struct kprf_arc *arc);

/* Finishes the patcher's batch, with the hot edge if there is one. Needs the write lock. */
void orders_fill(struct lane *lane, struct edge *hot);

#endif
