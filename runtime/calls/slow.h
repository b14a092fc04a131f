/* The hooks' slow path, which handles every case. The arguments are a struct call's. */
#ifndef KPRF_SLOW_H
#define KPRF_SLOW_H

#include "calls/lane.h"

void slow_enter(uintptr_t function, uintptr_t call_site, uintptr_t hook_pc, uintptr_t sp);
void slow_exit(uintptr_t function, uintptr_t call_site, uintptr_t hook_pc, uintptr_t sp);

/* Takes over from a fast path that has claimed the lane and read the clock. */
void slow_finish_exit(struct lane *lane, uint64_t now);

/* Books the time since `began` as overhead of the frame at `depth`, and leaves the events
 * since then out of the counters. */
void slow_book_overhead(struct lane *lane, uint32_t depth, uint64_t began);

#endif
