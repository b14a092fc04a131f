#include "remote/hold.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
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
static bool start_guard(struct hold *hold, const struct target *target)
{
    int ends[2];
    char byte;

    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    pid_t pid = fork();
    if (pid) {
        close(ends[0]);
        if (pid < 0) {
            close(ends[1]);
            return false;
        }
        setpgid(pid, pid);
        hold->guard = pid;
        hold->lifeline = ends[1];
        return true;
    }
    prctl(PR_SET_NAME, "window-guard");
    dup2(ends[0], STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    while (read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR)
        continue;
    if (release(target, hold->end_tick))
        target_ask(target);
    _exit(0);
}

static void dismiss_guard(struct hold *hold)
{
    if (hold->guard) {
        close(hold->lifeline);
        waitpid(hold->guard, NULL, 0);
    }
    hold->guard = 0;
    hold->end_tick = 0;
}

bool hold_matters(const struct target *target)
{
    for (size_t i = 0; i < KPRF_MOST_WINDOWS; i++)
        if (__atomic_load_n(&target->remote->window_ends[i], __ATOMIC_SEQ_CST) > target_now(target))
            return true;
    return target_is_paused(target);
}

bool hold_begin(struct hold *hold, const struct target *target, uint64_t end_tick, bool is_guarded,
                struct problem *problem)
{
    *hold = (struct hold){.end_tick = end_tick};
    if (is_guarded && !start_guard(hold, target)) {
        hold->end_tick = 0;
        return FAIL(problem, "cannot start a process: %s", strerror(errno));
    }
    for (size_t i = 0; i < KPRF_MOST_WINDOWS; i++) {
        uint64_t *slot = &target->remote->window_ends[i];
        uint64_t old = __atomic_load_n(slot, __ATOMIC_SEQ_CST);
        if (old < target_now(target) && replace(slot, old, end_tick)) {
            hold->request = target_ask(target);
            return true;
        }
    }
    dismiss_guard(hold);
    return FAIL(problem, "%d windows are open on it already", KPRF_MOST_WINDOWS);
}

void hold_end(struct hold *hold, const struct target *target)
{
    if (!hold->end_tick)
        return;
    release(target, hold->end_tick);
    hold->request = target_ask(target);
    dismiss_guard(hold);
}
