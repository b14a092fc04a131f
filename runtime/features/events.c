#include "features/events.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kprf.h"

#define HARDWARE_EVENTS (KPRF_PAGE_FAULTS - 1U)
#define KERNEL_EVENTS (KPRF_CONTEXT_SWITCHES | KPRF_CPU_MIGRATIONS)
#define RUSAGE_EVENTS (KPRF_PAGE_FAULTS | KPRF_MAJOR_FAULTS | KPRF_CONTEXT_SWITCHES)
/* Programs count on getting the lowest free descriptor, and on having most of their limit. */
#define FIRST_DESCRIPTOR 256
#define SHARE_OF_DESCRIPTORS 4
#define FOR_EACH_EVENT(number, mask)                               \
    for (unsigned(number) = 0; (number) < EVENT_COUNT; (number)++) \
        if ((mask) >> (number)&1)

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

static uint32_t descriptors_held;
static THREAD_LOCAL char thread_marker;

/* Closes `file` either way. */
static int move_out_of_the_way(int file)
{
    struct rlimit limit = {0};
    int moved = -1;

    getrlimit(RLIMIT_NOFILE, &limit);
    if (load_relaxed(&descriptors_held) < limit.rlim_cur / SHARE_OF_DESCRIPTORS)
        moved = fcntl(file, F_DUPFD_CLOEXEC, MIN(FIRST_DESCRIPTOR, limit.rlim_cur / 2));
    close(file);
    atomic_add(&descriptors_held, moved >= 0);
    errno = EMFILE;
    return moved;
}

static int open_event(unsigned number, int leader, bool user_only)
{
    struct perf_event_attr attributes = {
        .type = HARDWARE_EVENTS >> number & 1 ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
        .size = PERF_ATTR_SIZE_VER0,
        .config = events[number].code,
        .read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = leader < 0,
        .exclude_kernel = user_only,
        .exclude_hv = 1};
    int file = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);

    return file < 0 ? file : move_out_of_the_way(file);
}

static void add_event(struct event_group *group, unsigned number)
{
    unsigned bit = 1U << number;
    int file = open_event(number, group->leader, false);

    /* Without the kernel's share, switches and migrations would read 0. */
    if (file < 0 && (errno == EACCES || errno == EPERM) && !(bit & KERNEL_EVENTS) &&
        (file = open_event(number, group->leader, true)) >= 0)
        group->user_only |= bit;
    if (file < 0) {
        group->by_rusage |= bit & RUSAGE_EVENTS;
        if (!(bit & RUSAGE_EVENTS))
            group->reasons[number] = reason_for(errno, group->by_perf & HARDWARE_EVENTS);
        return;
    }
    ioctl(file, PERF_EVENT_IOC_ID, &group->ids[number]);
    group->files[number] = file;
    group->by_perf |= bit;
    if (group->leader < 0)
        group->leader = file;
}

static void map_pages(struct event_group *group)
{
    group->has_pages = group->by_perf && !(group->by_perf & ~HARDWARE_EVENTS);
    FOR_EACH_EVENT (number, group->has_pages ? group->by_perf : 0) {
        void *page = mmap(NULL, SMALLEST_PAGE, PROT_READ, MAP_SHARED, group->files[number], 0);
        group->pages[number] = page == MAP_FAILED ? NULL : page;
        group->has_pages &= page != MAP_FAILED;
    }
}

void events_open(struct event_group *group, unsigned wanted)
{
    uint64_t ignored[EVENT_COUNT];

    *group = (struct event_group){.leader = -1, .owner = &thread_marker};
    FOR_EACH_EVENT (number, wanted)
        add_event(group, number);
    map_pages(group);
    if (group->leader >= 0)
        ioctl(group->leader, PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP);
    events_take(group, ignored);
}

/* The program may have closed our descriptor and reused its number. */
static bool is_still_ours(const struct event_group *group, unsigned number)
{
    uint64_t id;

    return ioctl(group->files[number], PERF_EVENT_IOC_ID, &id) == 0 && id == group->ids[number];
}

void events_close(struct event_group *group, bool has_forked)
{
    FOR_EACH_EVENT (number, group->by_perf) {
        if (group->pages[number] && !has_forked)
            munmap((void *)group->pages[number], SMALLEST_PAGE);
        if (is_still_ours(group, number))
            close(group->files[number]);
        atomic_add(&descriptors_held, -1U);
    }
    group->by_perf = group->by_rusage = 0;
}

/* Fails once the event has been multiplexed, as scaling needs the kernel's times. */
static bool read_page(const volatile struct perf_event_mmap_page *page, uint64_t *value)
{
    uint32_t sequence;

    do {
        sequence = page->lock;
        signal_fence();
        if (!page->cap_user_rdpmc || !page->index || page->time_enabled != page->time_running ||
            !arch_read_pmc(page->index - 1, value))
            return false;
        unsigned unused_bits = 64U - page->pmc_width;
        *value = (uint64_t)(page->offset + ((int64_t)(*value << unused_bits) >> unused_bits));
        signal_fence();
    } while (page->lock != sequence);
    return true;
}

struct reading {
    uint64_t count, enabled, running, values[EVENT_COUNT];
};

bool events_are_own(const struct event_group *group)
{
    return group->owner == &thread_marker;
}

static bool read_group(const struct event_group *group, struct reading *reading)
{
    bool by_pages = group->has_pages && events_are_own(group);

    reading->count = 0;
    reading->enabled = group->last_enabled;
    reading->running = group->last_running;
    FOR_EACH_EVENT (number, group->by_perf)
        by_pages = by_pages && read_page(group->pages[number], &reading->values[reading->count++]);
    if (by_pages)
        return true;
    /* The raw call, as read() may be cancelled. */
    return is_still_ours(group, (unsigned)__builtin_ctz(group->by_perf)) &&
           syscall(SYS_read, group->leader, reading, sizeof *reading) > 0 &&
           reading->count == (uint64_t)__builtin_popcount(group->by_perf);
}

static void take_perf(struct event_group *group, const struct reading *reading, uint64_t *counts)
{
    uint64_t enabled = reading->enabled - group->last_enabled;
    uint64_t running = reading->running - group->last_running;
    const uint64_t *value = reading->values;

    FOR_EACH_EVENT (number, group->by_perf) {
        counts[number] = *value - group->last[number];
        /* A stretch with no time on the PMU is taken at the mean rate so far. */
        if (running < enabled && reading->running)
            counts[number] = running ? scale(counts[number], enabled, running)
                                     : scale(*value, enabled, reading->running);
        group->last[number] = *value++;
    }
    group->scaled |= running < enabled ? group->by_perf : 0;
    group->last_enabled = reading->enabled;
    group->last_running = reading->running;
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
        counts[number] = (uint64_t)value - group->last[number];
        group->last[number] = (uint64_t)value;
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
    struct reading reading;

    for (unsigned number = 0; number < EVENT_COUNT; number++)
        ((volatile uint64_t *)counts)[number] = 0;
    if (group->by_perf && read_group(group, &reading))
        take_perf(group, &reading, counts);
    else if (group->by_perf)
        lost = lose_perf(group);
    if (group->by_rusage)
        take_rusage(group, counts);
    errno = saved;
    return lost;
}

unsigned events_never_ran(struct event_group *group)
{
    unsigned starved = group->last_running ? 0 : group->scaled;

    FOR_EACH_EVENT (number, starved)
        group->reasons[number] = "the PMU had no time for it; stop other users, or ask for fewer";
    return starved;
}
