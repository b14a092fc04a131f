/* One of the kernel's groups of events, counting the calling thread. Its members are on the PMU
 * all together or not at all. Events are numbered by their bit in enum kprf_counter. */
#ifndef KPRF_PERF_GROUP_H
#define KPRF_PERF_GROUP_H

#include "base/arch.h"

#define EVENT_COUNT 11
#define FOR_EACH_EVENT(number, mask)                               \
    for (unsigned(number) = 0; (number) < EVENT_COUNT; (number)++) \
        if ((mask) >> (number)&1)

/* What happened between two readings. Both times are 0 if no time was lost. */
struct stretch {
    uint64_t enabled_ns, running_ns, counts[EVENT_COUNT];
};

/* All zeros is an empty one. */
struct perf_group {
    unsigned members; /* a mask; the lowest leads */
    int files[EVENT_COUNT];
    uint64_t ids[EVENT_COUNT];
    const volatile struct perf_event_mmap_page *pages[EVENT_COUNT];
    struct stretch last;
    bool has_pages;
};

/* Add events in the order of their numbers. Sets errno if it fails. */
bool perf_group_add(struct perf_group *group, unsigned number, uint32_t type, uint64_t code,
                    bool user_only);

/* With `maps_pages`, the opening thread may later read it without a system call. */
void perf_group_start(struct perf_group *group, bool maps_pages);

/* Sets the members' counts. False if the program has closed the group's descriptors. */
bool perf_group_take(struct perf_group *group, bool is_own, struct stretch *stretch);

/* A forked child has no pages to unmap. */
void perf_group_close(struct perf_group *group, bool has_forked);

#endif
