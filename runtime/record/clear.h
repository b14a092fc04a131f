/* Zeroes the figures of calls for kprf_reset. Records stay, as open frames point to them.
 * These need the write lock. */
#ifndef KPRF_CLEAR_H
#define KPRF_CLEAR_H

#include "record/lane.h"

void clear_profile(uint64_t now);

/* A hook that was under way during clear_profile() may have written an old count back, so
 * each thread clears its own again. */
void clear_lane(const struct lane *lane);

#endif
