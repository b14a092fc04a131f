/* The hooks' slow path, which handles every case. */
#ifndef KPRF_SLOW_H
#define KPRF_SLOW_H

#include "record/tails.h"

void slow_enter(const struct call *call);
void slow_exit(const struct call *call);

/* Before a tail call. Returns how many bytes of the stack to copy for a call through our frame, or
 * 0 for a plain jump. */
uint64_t slow_tail(const struct call *call, enum tail_kind kind);

/* Takes over from a fast path that has claimed the lane and read the clock. */
void slow_finish_exit(struct lane *lane, uint64_t now);

#endif
