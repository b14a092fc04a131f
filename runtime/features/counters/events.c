#include "features/counters/events.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/resource.h>

#include "kprf.h"

#define HARDWARE_EVENTS (KPRF_PAGE_FAULTS - 1U)
#define KERNEL_EVENTS (KPRF_CONTEXT_SWITCHES | KPRF_CPU_MIGRATIONS)
#define RUSAGE_EVENTS (KPRF_PAGE_FAULTS | KPRF_MAJOR_FAULTS | KPRF_CONTEXT_SWITCHES)
/* A hardware event's code names its PMU in the upper half. */
#define PMU_SHIFT 32
/* Groups are read one after another, so their times can disagree by this much. */
#define READING_SKEW_NS 50000

static const struct {
    const char *name, *alias;
    uint64_t code;
} events[EVENT_COUNT] = {
    {"cycles", "cpu-cycles", PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", "", PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", "", PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", "", PERF_COUNT_HW_CACHE_MISSES},
    {"branch-instructions", "branches", PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", "", PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", "", PERF_COUNT_HW_BUS_CYCLES},
    {"page-faults", "faults", PERF_COUNT_SW_PAGE_FAULTS},
    {"major-faults", "", PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", "cs", PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", "migrations", PERF_COUNT_SW_CPU_MIGRATIONS},
};

const char *events_name(unsigned number)
{
    return events[number].name;
}

const char *events_all_names(void)
{
    static char names[256];

    names[0] = '\0';
    for (unsigned number = 0; number < EVENT_COUNT; number++)
        text_append(names, sizeof names, "%s%s", number ? ", " : "", events[number].name);
    return names;
}

unsigned events_find(struct span name)
{
    for (unsigned number = 0; name.length && number < EVENT_COUNT; number++)
        if (span_is(name, events[number].name) || span_is(name, events[number].alias))
            return 1U << number;
    return 0;
}

static const char *reason_for(int error, bool has_hardware)
{
    switch (error) {
    case EACCES:
    case EPERM:
        return "not permitted; run `sysctl kernel.perf_event_paranoid=1`, or grant CAP_PERFMON";
    case ENOSYS:
        return "the kernel or sandbox has no perf_event_open; use one that has";
    case EMFILE:
    case ENFILE:
        return "counters may use only a quarter of the file descriptors; raise `ulimit -n`";
    case EINVAL:
    case ENOSPC:
        if (has_hardware)
            return "it does not fit on the PMU with the others; ask for fewer events";
        break;
    default:
        break;
    }
    return "this CPU or virtual machine has no such counter; use bare metal, or a virtual PMU";
}

static THREAD_LOCAL char thread_marker;

/* A hybrid CPU has a PMU for each kind of core, and an event counts only on its own. Any other
 * CPU has one, which 0 stands for. */
static struct pmus {
    uint64_t types[MOST_CORE_KINDS];
    unsigned count;
} pmus;

static void find_pmus(void)
{
    static const char *const names[MOST_CORE_KINDS] = {"cpu_core", "cpu_atom", "cpu_lowpower"};
    char path[64], text[16];

    if (pmus.count)
        return;
    for (unsigned i = 0; i < MOST_CORE_KINDS; i++) {
        text_format(path, sizeof path, "/sys/bus/event_source/devices/%s/type", names[i]);
        struct span digits = {text, text_read_file(path, text, sizeof text)};
        pmus.count += span_number(&digits, 10, &pmus.types[pmus.count]);
    }
    if (!pmus.count)
        pmus = (struct pmus){.count = 1};
}

static void add_to_part(struct event_group *group, struct perf_group *part, unsigned number,
                        uint64_t pmu)
{
    unsigned bit = 1U << number;
    uint32_t type = bit & HARDWARE_EVENTS ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE;
    uint64_t code = events[number].code | pmu << PMU_SHIFT;

    /* Without the kernel's share, switches and migrations would read 0. */
    if (!perf_group_add(part, number, type, code, false) && (errno == EACCES || errno == EPERM) &&
        !(bit & KERNEL_EVENTS) && perf_group_add(part, number, type, code, true))
        group->user_only |= bit;
    group->by_perf |= part->members;
}

static void add_event(struct event_group *group, unsigned number)
{
    unsigned bit = 1U << number;

    if (bit & HARDWARE_EVENTS) {
        find_pmus();
        for (unsigned i = 0; i < pmus.count; i++)
            add_to_part(group, &group->parts[i], number, pmus.types[i]);
    } else {
        add_to_part(group, &group->parts[SOFTWARE_PART], number, 0);
    }
    if (bit & ~group->by_perf & RUSAGE_EVENTS)
        group->by_rusage |= bit;
    else if (bit & ~group->by_perf)
        group->reasons[number] =
            reason_for(errno, bit & HARDWARE_EVENTS && group->by_perf & HARDWARE_EVENTS);
}

void events_open(struct event_group *group, unsigned wanted)
{
    uint64_t ignored[EVENT_COUNT];

    *group = (struct event_group){.owner = &thread_marker};
    FOR_EACH_EVENT (number, wanted)
        add_event(group, number);
    for (unsigned i = 0; i < EVENT_PARTS; i++)
        perf_group_start(&group->parts[i], i != SOFTWARE_PART && pmus.count == 1);
    /* The groups began at different moments, which is no loss of the PMU. */
    events_take(group, ignored);
    group->scaled &= ~group->has_run;
}

void events_close(struct event_group *group, bool has_forked)
{
    for (unsigned i = 0; i < EVENT_PARTS; i++)
        perf_group_close(&group->parts[i], has_forked);
    group->by_perf = group->by_rusage = 0;
}

bool events_are_own(const struct event_group *group)
{
    return group->owner == &thread_marker;
}

/* Sums an event over the kinds of core, and makes up for any time that it had on no PMU. */
static uint64_t estimate(struct event_group *group, const struct stretch *stretches,
                         unsigned number)
{
    uint64_t count = 0, running = 0, enabled = UINT64_MAX;

    for (unsigned i = 0; i < EVENT_PARTS; i++) {
        if (group->parts[i].members >> number & 1) {
            count += stretches[i].counts[number];
            running += stretches[i].running_ns;
            enabled = MIN(enabled, stretches[i].enabled_ns);
        }
    }
    group->counted[number] += count;
    group->running_ns[number] += running;
    group->has_run |= running || count ? 1U << number : 0;
    if (running + (running && pmus.count > 1 ? READING_SKEW_NS : 0) >= enabled)
        return count;
    group->scaled |= 1U << number;
    if (running)
        return scale(count, enabled, running);
    /* A stretch with no time on the PMU is taken at the mean rate so far. */
    return group->running_ns[number]
               ? scale(group->counted[number], enabled, group->running_ns[number])
               : 0;
}

static bool take_perf(struct event_group *group, uint64_t *counts)
{
    struct stretch stretches[EVENT_PARTS];

    for (unsigned i = 0; i < EVENT_PARTS; i++)
        if (group->parts[i].members &&
            !perf_group_take(&group->parts[i], events_are_own(group), &stretches[i]))
            return false;
    FOR_EACH_EVENT (number, group->by_perf)
        counts[number] = estimate(group, stretches, number);
    return true;
}

static void take_rusage(struct event_group *group, uint64_t *counts)
{
    struct rusage usage;

    if (!events_are_own(group) || getrusage(RUSAGE_THREAD, &usage) != 0)
        return;
    FOR_EACH_EVENT (number, group->by_rusage) {
        long value = usage.ru_nvcsw + usage.ru_nivcsw;
        if (1U << number != KPRF_CONTEXT_SWITCHES)
            value = usage.ru_majflt + (1U << number == KPRF_PAGE_FAULTS ? usage.ru_minflt : 0);
        counts[number] = (uint64_t)value - group->last_usage[number];
        group->last_usage[number] = (uint64_t)value;
    }
}

/* getrusage takes over what it can, from here on. */
static unsigned lose_perf(struct event_group *group)
{
    uint64_t ignored[EVENT_COUNT];
    unsigned lost = group->by_perf, kept = group->by_rusage;

    events_close(group, false);
    group->by_rusage = lost & RUSAGE_EVENTS;
    take_rusage(group, ignored);
    group->by_rusage |= kept;
    FOR_EACH_EVENT (number, lost & ~(unsigned)RUSAGE_EVENTS)
        group->reasons[number] = "the program closed its descriptor; keep those from 256 up open";
    return lost & ~(unsigned)RUSAGE_EVENTS;
}

unsigned events_take(struct event_group *group, uint64_t counts[static EVENT_COUNT])
{
    int saved = errno;
    unsigned lost = 0;

    for (unsigned number = 0; number < EVENT_COUNT; number++)
        ((volatile uint64_t *)counts)[number] = 0;
    if (group->by_perf && !take_perf(group, counts))
        lost = lose_perf(group);
    if (group->by_rusage)
        take_rusage(group, counts);
    errno = saved;
    return lost;
}

unsigned events_never_ran(struct event_group *group)
{
    unsigned starved = group->scaled & ~group->has_run;

    if (likely(!starved))
        return 0;
    FOR_EACH_EVENT (number, starved)
        group->reasons[number] = "the PMU had no time for it; stop other users, or ask for fewer";
    return starved;
}
