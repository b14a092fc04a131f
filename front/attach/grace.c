#include "attach/grace.h"

#include <stdlib.h>
#include <unistd.h>

#include "attach/proc_files.h"
#include "base/memory.h"

/* A hook takes microseconds. Time in the kernel counts for less, as one page fault may be long. */
#define ENOUGH_USER_MS 20
#define ENOUGH_MS 100
#define LOOK_EVERY_US 1000
/* glibc does not let a program block this one, so it shows the runtime's shield and handlers. */
#define SHIELD_BIT (UINT64_C(1) << 32)

static bool is_shielded(int32_t tid)
{
    return proc_files_number(tid, "status", "SigBlk:", 16) & SHIELD_BIT;
}

/* The runtime may sleep in libc, behind its shield, and wake between two of our looks. */
static bool is_out(const struct space *space, int32_t tid, struct cpu_use before)
{
    bool was_shielded = is_shielded(tid);
    struct whereabouts where = proc_files_whereabouts(tid);
    struct cpu_use now = proc_files_cpu_use(tid);

    if (!proc_files_is_alive(tid) || proc_files_is_kernel_worker(tid))
        return true;
    if (was_shielded || is_shielded(tid))
        return false;
    if (where.pc)
        return !space_is_in_runtime(space, where.pc);
    return now.user_ms >= before.user_ms + ENOUGH_USER_MS ||
           now.all_ms >= before.all_ms + ENOUGH_MS;
}

bool grace_await(const struct space *space, unsigned patience_ms)
{
    struct pids threads = proc_files_threads(space->pid);
    struct cpu_use *before = allocate(threads.count, sizeof *before);
    uint64_t end_ms = monotonic_ms() + patience_ms;
    size_t left = threads.count;

    for (size_t i = 0; i < threads.count; i++)
        before[i] = proc_files_cpu_use(threads.items[i]);
    while (left && monotonic_ms() < end_ms) {
        for (size_t i = left; i-- > 0;)
            if (is_out(space, threads.items[i], before[i])) {
                threads.items[i] = threads.items[--left];
                before[i] = before[left];
            }
        if (left)
            usleep(LOOK_EVERY_US);
    }
    free(before);
    free(threads.items);
    return !left;
}
