#include "base/aside.h"

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/attached.h"
#include "base/lock.h"
#include "base/probe.h"
#include "base/sandbox.h"

/* pthread_create's own, as filters accept no others. */
#define THREAD_FLAGS                                                                    \
    (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM | \
     CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID)
#define CLOSE_RANGE 436
#define UNSHARE_FIRST 2
#define ALLOWS(number, ...) sandbox_allows(number, (const long[SYSTEM_ARGUMENTS]){__VA_ARGS__})

/* Headers before glibc 2.32 lack it. */
extern char __libc_single_threaded __attribute__((weak));

struct errand {
    aside_work *work;
    void *data;
    uint64_t mask;
    int result;
    bool must_unshare, is_done;
};

/* In aside_thread.S. Returns when the thread has ended, or could not be made. */
HIDDEN void aside_thread(long flags, void (*run)(struct errand *), struct errand *errand);

static THREAD_LOCAL bool is_aside;
static bool has_company;

void aside_expect_company(void)
{
    store_release(&has_company, true);
}

/* libc's word costs nothing, but it is also no in the child of a process with threads. */
bool aside_is_surely_alone(void)
{
    return &__libc_single_threaded && __libc_single_threaded && !attached.is_late;
}

/* The folder of threads has two links of its own, and one for each. */
static bool is_alone(void)
{
    enum { LINKS_OF_ONE = 3 };
    struct stat threads;

    if (load_acquire(&has_company))
        return false;
    return aside_is_surely_alone() ||
           (stat("/proc/self/task", &threads) == 0 && threads.st_nlink == LINKS_OF_ONE);
}

static void run_errand(struct errand *errand)
{
    if (errand->must_unshare && syscall(CLOSE_RANGE, 0, ~0U, UNSHARE_FIRST) != 0)
        return;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &errand->mask, NULL, sizeof errand->mask);
    errand->result = errand->work(errand->data);
    errand->is_done = true;
}

/* A copy of the program's table would keep its files open until the work is done, so it is better
 * to leave it with nothing. The filters of systems before glibc 2.34 may kill for that call. */
static void dispatch(struct errand *errand)
{
    errand->must_unshare = __GLIBC_PREREQ(2, 34) && ALLOWS(CLOSE_RANGE, 0, ~0U, UNSHARE_FIRST);
    if (errand->must_unshare && ALLOWS(SYS_clone, THREAD_FLAGS))
        aside_thread(THREAD_FLAGS, run_errand, errand);
    errand->must_unshare = false;
    if (!errand->is_done && ALLOWS(SYS_clone, THREAD_FLAGS & ~CLONE_FILES))
        aside_thread(THREAD_FLAGS & ~CLONE_FILES, run_errand, errand);
}

/* Even SIGBUS waits, as its handler would run on the stack that the thread is using. */
static void dispatch_with_signals_blocked(struct errand *errand)
{
    const uint64_t all = UINT64_MAX;

    if (!ALLOWS(SYS_futex, 0, FUTEX_WAIT) || !ALLOWS(SYS_exit, 0) ||
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &errand->mask, sizeof all) != 0)
        return;
    shield_begin_sleep();
    dispatch(errand);
    shield_end_sleep();
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &errand->mask, NULL, sizeof all);
}

static int run(aside_work *work, void *data, bool may_borrow)
{
    struct errand errand = {.work = work, .data = data, .result = EAGAIN};
    bool was_aside = is_aside;
    int saved = errno;

    shield_raise();
    is_aside = true;
    /* Valgrind keeps files of its own in the table. Under qemu-user, a thread that starts or ends
     * at the time of a fork, or after it, can hang or abort the child. */
    if (was_aside || is_alone() || probe_is_under_valgrind() || probe_is_under_qemu_user())
        may_borrow = true;
    else
        dispatch_with_signals_blocked(&errand);
    if (!errand.is_done && may_borrow)
        errand.result = work(data);
    is_aside = was_aside;
    shield_lower();
    errno = saved;
    return errand.result;
}

int aside_try(aside_work *work, void *data)
{
    return run(work, data, false);
}

int aside_run(aside_work *work, void *data)
{
    return run(work, data, true);
}
