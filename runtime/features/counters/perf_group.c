#include "features/counters/perf_group.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Programs count on getting the lowest free descriptor, and on having most of their limit. */
#define FIRST_DESCRIPTOR 256
#define SHARE_OF_DESCRIPTORS 4

/* As the kernel writes it, with a value for each member. */
struct reading {
    uint64_t count, enabled_ns, running_ns, values[EVENT_COUNT];
};

static uint32_t descriptors_held;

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

static unsigned leader_of(const struct perf_group *group)
{
    return (unsigned)__builtin_ctz(group->members);
}

bool perf_group_add(struct perf_group *group, unsigned number, uint32_t type, uint64_t code,
                    bool user_only)
{
    int leader = group->members ? group->files[leader_of(group)] : -1;
    struct perf_event_attr attributes = {.type = type,
                                         .size = PERF_ATTR_SIZE_VER0,
                                         .config = code,
                                         .read_format = PERF_FORMAT_GROUP |
                                                        PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                        PERF_FORMAT_TOTAL_TIME_RUNNING,
                                         .disabled = leader < 0,
                                         .exclude_kernel = user_only,
                                         .exclude_hv = 1};
    int file = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);

    if (file < 0 || (file = move_out_of_the_way(file)) < 0)
        return false;
    ioctl(file, PERF_EVENT_IOC_ID, &group->ids[number]);
    group->files[number] = file;
    group->members |= 1U << number;
    return true;
}

void perf_group_start(struct perf_group *group, bool maps_pages)
{
    if (!group->members)
        return;
    group->has_pages = maps_pages;
    FOR_EACH_EVENT (number, maps_pages ? group->members : 0) {
        void *page = mmap(NULL, SMALLEST_PAGE, PROT_READ, MAP_SHARED, group->files[number], 0);
        group->pages[number] = page == MAP_FAILED ? NULL : page;
        group->has_pages &= page != MAP_FAILED;
    }
    ioctl(group->files[leader_of(group)], PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP);
}

/* The program may have closed our descriptor and reused its number. */
static bool is_still_ours(const struct perf_group *group, unsigned number)
{
    uint64_t id;

    return ioctl(group->files[number], PERF_EVENT_IOC_ID, &id) == 0 && id == group->ids[number];
}

void perf_group_close(struct perf_group *group, bool has_forked)
{
    FOR_EACH_EVENT (number, group->members) {
        if (group->pages[number] && !has_forked)
            munmap((void *)group->pages[number], SMALLEST_PAGE);
        if (is_still_ours(group, number))
            close(group->files[number]);
        atomic_add(&descriptors_held, -1U);
    }
    group->members = 0;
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

static bool read_group(const struct perf_group *group, bool by_pages, struct reading *reading)
{
    reading->count = 0;
    reading->enabled_ns = group->last.enabled_ns;
    reading->running_ns = group->last.running_ns;
    FOR_EACH_EVENT (number, group->members)
        by_pages = by_pages && read_page(group->pages[number], &reading->values[reading->count++]);
    if (by_pages)
        return true;
    /* The raw call, as read() may be cancelled. */
    return is_still_ours(group, leader_of(group)) &&
           syscall(SYS_read, group->files[leader_of(group)], reading, sizeof *reading) > 0 &&
           reading->count == (uint64_t)__builtin_popcount(group->members);
}

static uint64_t advance(uint64_t *last, uint64_t now)
{
    uint64_t step = now - *last;

    *last = now;
    return step;
}

bool perf_group_take(struct perf_group *group, bool is_own, struct stretch *stretch)
{
    struct reading reading;
    const uint64_t *value = reading.values;

    if (!read_group(group, group->has_pages && is_own, &reading))
        return false;
    stretch->enabled_ns = advance(&group->last.enabled_ns, reading.enabled_ns);
    stretch->running_ns = advance(&group->last.running_ns, reading.running_ns);
    FOR_EACH_EVENT (number, group->members)
        stretch->counts[number] = advance(&group->last.counts[number], *value++);
    return true;
}
