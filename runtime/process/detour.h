/* The one way into the runtime, and out again, for all that is no hook: wrappers, regions and
 * allocations. The time, samples and events in between are overhead, as those in a hook are.
 * Signal handlers may call these. */
#ifndef KPRF_DETOUR_H
#define KPRF_DETOUR_H

#include "record/lane.h"

struct detour {
    struct lane *lane; /* NULL if there is none to be had */
    uint64_t began;
};

/* Uses the thread's outermost lane, and only if it has one and no hook is using it. */
struct detour detour_begin(const struct call *call);
/* Starts the profile and registers the thread if need be, as a hook would. */
struct detour detour_begin_as_hook(const struct call *call);

/* The context of the code that made the detour, with the count-only frames that lead to it. */
kprf_ref detour_context(struct detour detour);

void detour_end(struct detour detour);

#endif
