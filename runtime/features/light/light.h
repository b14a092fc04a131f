/* `light` mode's policy: which functions are timed, and which only counted. The slow path calls
 * these with a lane that it has acquired, in any mode. */
#ifndef KPRF_LIGHT_H
#define KPRF_LIGHT_H

#include "record/routines.h"

/* After a stop this long, a function that is still called often is switched off. */
#define LONG_STOP_MS 20

/* After a call was pushed, which kept the slow path busy for so long. */
void light_entered(struct lane *lane, uint64_t slow_ticks);
/* Makes a frame's function count-only if its latest calls have cost too much. */
void light_review(struct lane *lane, const struct frame *frame, uint64_t now);

/* Whether such a call must keep coming to the slow path, so that it must get no edge. */
bool light_watches_pause(struct lane *lane, const struct call *call);

/* Whether a signal found its thread at work on the count of a count-only call. Needs no lane. */
bool light_is_counting(const ucontext_t *context);

#endif
