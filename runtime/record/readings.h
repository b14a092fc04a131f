/* How much of a slow call its thread spent on the CPU.
 *
 * Nobody knows at a call's start that it will be slow, and reading the CPU clock is a system call.
 * So a lane reads it now and then, and keeps the last reading before each open call. Whatever the
 * thread did between that and the call's start, it gives bounds. */
#ifndef KPRF_READINGS_H
#define KPRF_READINGS_H

#include "record/lane.h"

#define MOST_READINGS 31

struct reading {
    uint64_t tick, cpu_ns;
    uint64_t blocks, preemptions;
};

struct readings {
    uint32_t count;
    struct reading kept[MOST_READINGS]; /* oldest first */
};

/* For the calling thread. Signal handlers may call all three. */
struct reading readings_take(void);

/* Adds one, and forgets those that no frame needs, from `top` down to the floor. */
void readings_keep(struct readings *readings, const struct reading *now, const struct frame *top);

/* Sets a KPRF_NOTE_USAGE's `start` and `length`, for a call that ends now. False if nothing is
 * known. */
bool readings_describe(const struct readings *readings, uint64_t start, const struct reading *now,
                       struct kprf_ring_event *note);

#endif
