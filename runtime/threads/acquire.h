/* Picks the lane that a hook or a detour may use. Signal handlers may call these. */
#ifndef KPRF_ACQUIRE_H
#define KPRF_ACQUIRE_H

#include "record/lanes.h"

/* Registers the thread if need be, marks the lane busy and brings it up to date; lanes_release()
 * follows. NULL if the profile is not running or has no room for the thread. */
struct lane *acquire_lane(const struct call *call);

/* The same, but only a thread's outermost lane, and only if it has one already. */
struct lane *acquire_existing_lane(const struct call *call);

#endif
