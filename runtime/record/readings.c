#include "record/readings.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/* Deep recursion must not make each reading slow. */
#define MOST_LOOKS 256

struct reading readings_take(void)
{
    struct timespec cpu = {0};
    struct rusage usage = {0};
    int saved = errno;
    uint64_t tick = clock_now();
    /* getrusage's own times lag by up to a tick of the kernel. */
    bool is_read = syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &cpu) == 0 &&
                   syscall(SYS_getrusage, RUSAGE_THREAD, &usage) == 0;

    errno = saved;
    return (struct reading){
        tick, is_read ? (uint64_t)cpu.tv_sec * NS_PER_SECOND + (uint64_t)cpu.tv_nsec : 0,
        (uint64_t)usage.ru_nvcsw, (uint64_t)usage.ru_nivcsw};
}

/* A bit for each reading that is the last before some open call. */
static uint32_t find_needed(const struct readings *readings, const struct frame *frame)
{
    uint32_t needed = 0, count = readings->count;

    for (unsigned looks = 0; count && !(frame->function & TAG_FLOOR); frame--) {
        if (++looks > MOST_LOOKS)
            return needed | ((UINT32_C(1) << count) - 1);
        while (count && frame->start && readings->kept[count - 1].tick > frame->start)
            count--;
        needed |= count && frame->start ? UINT32_C(1) << (count - 1) : 0;
    }
    return needed;
}

void readings_keep(struct readings *readings, const struct reading *now, const struct frame *top)
{
    uint32_t needed = find_needed(readings, top), count = 0;

    readings->count = 0;
    signal_fence();
    for (uint32_t i = 0; i < MOST_READINGS && count < MOST_READINGS - 1; i++)
        if (needed >> i & 1)
            readings->kept[count++] = readings->kept[i];
    readings->kept[count] = *now;
    signal_fence();
    readings->count = count + 1;
}

static uint64_t ns_between(uint64_t from, uint64_t to)
{
    return scale(to - MIN(from, to), NS_PER_SECOND, MAX(store_process->ticks_per_second, 1));
}

bool readings_describe(const struct readings *readings, uint64_t start, const struct reading *now,
                       struct kprf_ring_event *note)
{
    uint32_t count = readings->count;

    while (count > 0 && readings->kept[count - 1].tick > start)
        count--;
    if (!count || !readings->kept[count - 1].cpu_ns || !now->cpu_ns)
        return false;
    const struct reading *before = &readings->kept[count - 1];
    uint64_t cpu = now->cpu_ns - before->cpu_ns, total = ns_between(start, now->tick);
    uint64_t gap = ns_between(before->tick, start);
    note->start = MIN(cpu - MIN(cpu, gap), total);
    note->length = MIN(total - MIN(total, cpu), KPRF_RING_TICKS) | KPRF_NOTE_USAGE |
                   (now->blocks != before->blocks ? KPRF_USAGE_BLOCKED : 0) |
                   (now->preemptions != before->preemptions ? KPRF_USAGE_PREEMPTED : 0);
    return true;
}
