/* A group of performance events that counts the calling thread. Events are numbered by their
 * bit in enum kprf_counter. */
#ifndef KPRF_EVENTS_H
#define KPRF_EVENTS_H

#include "base/text.h"

#define EVENT_COUNT 11

struct event_group {
    unsigned by_perf, by_rusage, user_only; /* masks */
    unsigned scaled;                        /* has been multiplexed */
    int leader;
    int files[EVENT_COUNT];
    uint64_t ids[EVENT_COUNT];
    const volatile struct perf_event_mmap_page *pages[EVENT_COUNT];
    const char *reasons[EVENT_COUNT]; /* for each that is not counted: why, and the remedy */
    uint64_t last[EVENT_COUNT], last_enabled, last_running;
    const void *owner;
    bool has_pages;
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
