/* A set of events that counts the calling thread, by perf where it can, or else by getrusage. */
#ifndef KPRF_EVENTS_H
#define KPRF_EVENTS_H

#include "base/text.h"
#include "features/counters/perf_group.h"

/* Each kind of core has a group for the hardware events. The software events have their own,
 * so that they go on counting while the others wait for the PMU. */
enum { MOST_CORE_KINDS = 3, SOFTWARE_PART = MOST_CORE_KINDS, EVENT_PARTS };

struct event_group {
    unsigned by_perf, by_rusage, user_only; /* masks */
    unsigned has_run, scaled;               /* has had time on the PMU, and has lacked some */
    struct perf_group parts[EVENT_PARTS];
    const char *reasons[EVENT_COUNT]; /* for each that is not counted: why, and the remedy */
    uint64_t counted[EVENT_COUNT], running_ns[EVENT_COUNT]; /* so far, and not scaled */
    uint64_t last_usage[EVENT_COUNT];
    const void *owner;
};

const char *events_name(unsigned number);
const char *events_all_names(void);
/* The event's bit, or 0. */
unsigned events_find(struct span name);

/* Opening needs the write lock. A forked child has no pages to unmap. */
void events_open(struct event_group *group, unsigned wanted);
void events_close(struct event_group *group, bool has_forked);

/* Sets `counts` to the events since the last call, or the opening. Keeps errno. Returns the
 * mask of any that can no longer be counted, and gives their reason. */
unsigned events_take(struct event_group *group, uint64_t counts[static EVENT_COUNT]);

/* Whether the calling thread opened it. getrusage and rdpmc know of no other. */
bool events_are_own(const struct event_group *group);

/* Of those granted, the ones that have had no time on the PMU so far. */
unsigned events_never_ran(struct event_group *group);

#endif
