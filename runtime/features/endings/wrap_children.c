/* The ways to make a child in which it or its parent would end without our knowing. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>

#include "base/aside.h"
#include "base/guests.h"
#include "base/system.h"
#include "code/next.h"
#include "features/endings/ending.h"
#include "process/detour.h"
#include "process/finish.h"
#include "threads/counts.h"

#define STACK_ALIGNMENT ((uintptr_t)16)

struct child_start {
    int (*function)(void *);
    void *argument;
};

static int run_child(void *data)
{
    const struct child_start *start = data;
    int status = start->function(start->argument);

    ending_before_exit();
    return status;
}

WRAPPER int wrapper_clone(int (*function)(void *), void *stack, int flags, void *argument,
                          pid_t *parent_tid, void *tls, pid_t *child_tid)
{
    bool is_guest = flags & CLONE_VM;

    next_resolve();
    if (flags & CLONE_FILES)
        aside_expect_company();
    /* With CLONE_VFORK the parent waits, so the two can share a lane. */
    if (!function || !stack || flags & CLONE_SETTLS || (is_guest && flags & CLONE_VFORK) ||
        gate.value == GATE_SHUT)
        return next.clone(function, stack, flags, argument, parent_tid, tls, child_tid);
    struct child_start *start = (struct child_start *)((uintptr_t)stack & -STACK_ALIGNMENT) - 1;
    *start = (struct child_start){function, argument};
    if (is_guest) {
        /* Its end closes the lane's fast path. */
        struct detour detour = detour_begin_as_hook(&CALL_HERE());
        guests_arrive();
        counts_close();
        detour_end(detour);
    }
    int child = next.clone(run_child, start, flags, start, parent_tid, tls, child_tid);
    if (is_guest && child < 0)
        guests_leave();
    return child;
}

/* For a static program, in which our wrapper keeps libc's function out. */
static int detach(int keeps_directory, int keeps_streams)
{
    pid_t child = fork();

    if (child > 0)
        system_call(SYS_exit_group, 0, 0, 0, 0, 0, 0);
    if (child < 0 || syscall(SYS_setsid) < 0)
        return -1;
    if (!keeps_directory)
        syscall(SYS_chdir, "/");
    if (keeps_streams)
        return 0;
    int null = open("/dev/null", O_RDWR);
    for (int stream = STDIN_FILENO; null >= 0 && stream <= STDERR_FILENO; stream++)
        if (stream != null)
            syscall(SYS_dup3, null, stream, 0);
    if (null > STDERR_FILENO)
        close(null);
    return null < 0 ? -1 : 0;
}

/* The parent ends within libc. Only the child returns, with a profile of its own, unless there
 * could be no child. */
WRAPPER int wrapper_daemon(int keeps_directory, int keeps_streams)
{
    next_resolve();
    bool has_finished = finish_for_now();
    int result = (next.daemon ? next.daemon : detach)(keeps_directory, keeps_streams);
    if (has_finished && result != 0)
        finish_take_back();
    return result;
}
