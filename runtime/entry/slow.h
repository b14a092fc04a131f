/* The hooks' slow path, which handles every case. */
#ifndef KPRF_SLOW_H
#define KPRF_SLOW_H

#include "record/lane.h"

void slow_enter(const struct call *call);
void slow_exit(const struct call *call);

/* Takes over from a fast path that has claimed the lane and read the clock. */
void slow_finish_exit(struct lane *lane, uint64_t now);

#endif
