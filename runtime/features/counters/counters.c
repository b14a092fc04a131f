#include "features/counters/counters.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/heap.h"
#include "base/lock.h"
#include "base/message.h"
#include "features/counters/events.h"

#define NOT_OWN "here only the thread that opened the set can count it; use the set there"

struct kprf_counters {
    struct event_group group;
    uint64_t totals[EVENT_COUNT];
    pid_t pid;
    bool is_running;
};

static bool is_one_event(unsigned event)
{
    return (event & KPRF_ALL_COUNTERS) == event && __builtin_popcount(event) == 1;
}

const char *counters_name(enum kprf_counter event)
{
    return is_one_event(event) ? events_name((unsigned)__builtin_ctz(event)) : "";
}

/* One at a time, as all of them together may not fit on the PMU. */
unsigned counters_available(void)
{
    unsigned available = 0;

    for (unsigned event = 1; event & KPRF_ALL_COUNTERS; event <<= 1) {
        kprf_counters *set = counters_open(event);
        available |= counters_granted(set);
        counters_close(set);
    }
    return available;
}

kprf_counters *counters_open(unsigned events)
{
    lock_write();
    kprf_counters *set = heap_alloc(sizeof *set);
    if (set) {
        events_open(&set->group, events);
        set->pid = getpid();
    } else {
        message_fail(ENOMEM, "there is no memory for a set of counters");
    }
    lock_release();
    return set;
}

unsigned counters_granted(const kprf_counters *set)
{
    return set ? set->group.by_perf | set->group.by_rusage : 0;
}

/* A forked child has the parent's descriptors, and not its pages. */
static void bring_up_to_date(kprf_counters *set)
{
    uint64_t counts[EVENT_COUNT];

    if (set->pid != getpid())
        return;
    events_take(&set->group, counts);
    for (unsigned number = 0; set->is_running && number < EVENT_COUNT; number++)
        set->totals[number] += counts[number];
}

static void drop_what_needs_owner(struct event_group *group)
{
    for (unsigned number = 0; number < EVENT_COUNT; number++)
        if (group->by_rusage >> number & 1)
            group->reasons[number] = NOT_OWN;
    group->by_rusage = 0;
}

/* Before each change to the set. */
static void settle(kprf_counters *set, bool will_run)
{
    if ((set->is_running || will_run) && !events_are_own(&set->group))
        drop_what_needs_owner(&set->group);
    bring_up_to_date(set);
    set->is_running = will_run;
}

void counters_start(kprf_counters *set)
{
    if (set)
        settle(set, true);
}

void counters_stop(kprf_counters *set)
{
    if (set)
        settle(set, false);
}

int counters_read(kprf_counters *set, enum kprf_counter event, struct kprf_reading *reading)
{
    if (!set || !reading || !is_one_event(event))
        return message_fail(EINVAL, "a reading needs a set, one event and a place to go");
    if (set->pid != getpid())
        return message_fail(ESRCH, "the set belongs to the parent process; open another");
    if (set->is_running && set->group.by_rusage & event && !events_are_own(&set->group))
        return message_fail(ENOTSUP, NOT_OWN);
    unsigned number = (unsigned)__builtin_ctz(event);
    bring_up_to_date(set);
    if (!(counters_granted(set) & ~events_never_ran(&set->group) & event)) {
        const char *reason = set->group.reasons[number];
        return message_fail(ENOTSUP, reason ? reason : "the set was opened without that event");
    }
    *reading = (struct kprf_reading){set->totals[number], (set->group.scaled & event) != 0};
    return 0;
}

void counters_reset(kprf_counters *set)
{
    if (set) {
        settle(set, set->is_running);
        memset(set->totals, 0, sizeof set->totals);
    }
}

void counters_close(kprf_counters *set)
{
    if (!set)
        return;
    lock_write();
    events_close(&set->group, set->pid != getpid());
    heap_free(set, sizeof *set);
    lock_release();
}
