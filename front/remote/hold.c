#include "remote/hold.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static bool replace(uint64_t *slot, uint64_t old, uint64_t new)
{
    return __atomic_compare_exchange_n(slot, &old, new, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

/* The end's tick tells our slot from those of other windows. */
static bool release(const struct target *target, uint64_t end_tick)
{
    for (size_t i = 0; i < KPRF_MOST_WINDOWS; i++)
        if (replace(&target->remote->window_ends[i], end_tick, 0))
            return true;
    return false;
}

/* The process ends a hold by itself when its time is up, but only if it takes samples. So a child
 * outside our process group waits for a pipe to close, which our death does. */
static bool start_guard(const struct target *target, uint64_t end_tick)
{
    int ends[2];
    char byte;

    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    pid_t pid = fork();
    if (pid) {
        close(ends[0]);
        return pid > 0 && setpgid(pid, pid) == 0;
    }
    prctl(PR_SET_NAME, "window-guard");
    close(ends[1]);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    while (read(ends[0], &byte, 1) < 0 && errno == EINTR)
        continue;
    if (release(target, end_tick))
        target_ask(target);
    _exit(0);
}

bool hold_begin(struct hold *hold, const struct target *target, uint64_t end_tick)
{
    *hold = (struct hold){.target = target, .end_tick = end_tick};
    if (!start_guard(target, end_tick)) {
        complain("cannot start a process: %s", strerror(errno));
        return false;
    }
    for (size_t i = 0; i < KPRF_MOST_WINDOWS; i++) {
        uint64_t *slot = &target->remote->window_ends[i];
        uint64_t old = __atomic_load_n(slot, __ATOMIC_SEQ_CST);
        if (old < target_now(target) && replace(slot, old, end_tick)) {
            hold->request = target_ask(target);
            return true;
        }
    }
    complain("pid %d: %d windows are open on it already", target->pid, KPRF_MOST_WINDOWS);
    return false;
}

void hold_end(struct hold *hold)
{
    release(hold->target, hold->end_tick);
    hold->request = target_ask(hold->target);
}
