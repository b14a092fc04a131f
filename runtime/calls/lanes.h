/* Creates lanes, and picks the one that a hook or a call of the interface may use. */
#ifndef KPRF_LANES_H
#define KPRF_LANES_H

#include "calls/lane.h"

/* What `this_lane` starts as: no gate matches its ticket. */
extern HIDDEN struct lane no_lane;

/* Starts the process and registers the thread, if need be, and marks the lane busy. NULL if
 * nothing can be recorded. Signal handlers may call these two. */
struct lane *lanes_acquire(const struct call *call);
void lanes_release(struct lane *lane);

/* As lanes_acquire(), but only a thread's outermost lane, and only if it has one already. */
struct lane *lanes_acquire_existing(const struct call *call);

/* The calling thread's outermost lane, or NULL. */
struct lane *lanes_outermost(void);

/* These need the write lock. */
struct lane *lanes_create(struct kprf_thread *thread);
/* Closes the frames of a lane and of its inner ones. */
void lanes_close_frames(struct lane *lane, uint64_t now);
void lanes_free(struct lane *lane);

#endif
