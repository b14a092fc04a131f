/* Creates and frees lanes. threads/acquire.h picks the one that a hook may use. */
#ifndef KPRF_LANES_H
#define KPRF_LANES_H

#include "record/lane.h"

/* What `this_lane` starts as: no gate matches its ticket. */
extern HIDDEN struct lane no_lane;

/* Signal handlers may call these three. */

/* The calling thread's outermost lane, or NULL. */
struct lane *lanes_outermost(void);
/* If not, each of the lane's hooks takes the slow path. */
bool lanes_allow_fast_path(const struct lane *lane);
/* Ends the use of an acquired lane, and opens its fast path if it may have one. */
void lanes_release(struct lane *lane);

/* These need the write lock. */
struct lane *lanes_create(struct thread *thread, struct kprf_thread *record);
/* Closes the frames of a lane and of its inner ones. */
void lanes_close_frames(struct lane *lane, uint64_t now);
void lanes_free(struct lane *lane);

#endif
