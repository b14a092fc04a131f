/* The clock that times calls, and its rate. */
#ifndef KPRF_CLOCK_H
#define KPRF_CLOCK_H

#include <sys/time.h>
#include <time.h>

#include "base/arch.h"

extern HIDDEN enum kprf_clock clock_in_use;

/* Picks the clock, unless `wanted` names one, and starts to measure its rate. Needs the
 * shield. */
void clock_start(enum kprf_clock wanted);

/* Signal handlers may call these. */
uint64_t clock_ns(clockid_t id);

INLINE uint64_t clock_ns_of(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * 1000;
}

INLINE uint64_t clock_now(void)
{
    return likely(clock_in_use == ARCH_CLOCK) ? arch_ticks() : clock_ns(CLOCK_MONOTONIC);
}

/* Both clocks at one moment. */
struct moment {
    uint64_t tick, monotonic_ns;
};

struct moment clock_moment(void);

/* Ticks a second, from the time since clock_start(): the later, the more exact. */
uint64_t clock_rate(void);

#endif
