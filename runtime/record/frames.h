/* Opens and closes the frames of a lane's current stack, in all the cases that the fast path
 * leaves alone. The caller has acquired the lane. */
#ifndef KPRF_FRAMES_H
#define KPRF_FRAMES_H

#include "base/clock.h"
#include "record/lane.h"

/* `count` mode reads no clock. */
INLINE uint64_t frames_now(const struct lane *lane)
{
    return lane->reads_clock ? clock_now() : 0;
}

/* The stack must have room. */
void frames_push(struct lane *lane, const struct call *call, struct tagged_target found);

/* Returns whether it had to add a record. */
bool frames_pop(struct lane *lane, uint64_t now);

/* Closes all frames above `keep`, which were left without their exit hook. */
void frames_unwind_to(struct lane *lane, const struct frame *keep, uint64_t now);

/* Books the time of all open frames and stops their clocks. */
void frames_settle(struct lane *lane, uint64_t now);
/* Gives settled frames their contexts in this lane, and restarts their clocks. */
void frames_bind(struct lane *lane, uint64_t since);

/* When the first of the open calls' functions turned count-only, or UINT64_MAX if none has. */
uint64_t frames_first_demotion(struct lane *lane);
/* Takes those calls off a settled stack, and leaves gaps in their place. */
void frames_drop_demoted(struct lane *lane);

/* Books a stretch of time as the runtime's own, within the frame at `depth`. */
void frames_book_time(struct lane *lane, uint32_t depth, uint64_t began, uint64_t ended);
/* The same up to now for the top frame, which is not charged for what was used meanwhile. */
void frames_book_overhead(struct lane *lane, uint64_t began);

/* Sets the fast path's limits from the stack's. */
void frames_refresh_limits(struct lane *lane);

#endif
