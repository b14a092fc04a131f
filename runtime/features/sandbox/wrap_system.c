/* prctl and syscall, through which a program confines itself, names a thread or ends. */
#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/dispatch.h"
#include "base/guests.h"
#include "base/text.h"
#include "code/next.h"
#include "features/endings/ending.h"
#include "features/sampler/sampler.h"
#include "features/sandbox/confine.h"
#include "features/signals/doors.h"
#include "features/waits/descriptors.h"
#include "features/waits/wait_calls.h"
#include "threads/names.h"

#define LONGEST_NAME 15
#define DENY_WRITABLE_CODE 65 /* PR_SET_MDWE, which older headers lack */

static struct sandbox *before_prctl(long option, long a, long b)
{
    if (option == PR_SET_SECCOMP && a == SECCOMP_MODE_FILTER)
        return confine_to_filter((const struct sock_fprog *)b, false);
    if (option == PR_SET_SECCOMP && a == SECCOMP_MODE_STRICT)
        return confine_strictly();
    if (option == PR_SET_TSC && a == PR_TSC_SIGSEGV)
        confine_without_clock();
    if (option == DENY_WRITABLE_CODE)
        confine_without_writable_code();
    if (option == DISPATCH_OPTION && a)
        sampler_bar_thread(true);
    return NULL;
}

static void after_prctl(long option, long a, long selector, struct sandbox *sandbox, long result)
{
    if (option == DISPATCH_OPTION && result == 0)
        dispatch_note(a != 0, (volatile char *)selector);
    if (option == DISPATCH_OPTION && !dispatch_is_on())
        sampler_bar_thread(false);
    if (result != 0)
        sandbox_withdraw(sandbox);
    else if (option == PR_SET_NAME)
        names_note(0, (const char *)a);
}

WRAPPER int wrapper_prctl(int option, long a, long b, long c, long d)
{
    struct sandbox *sandbox = before_prctl(option, a, b);
    int result = next.prctl ? next.prctl(option, a, b, c, d)
                            : (int)system_call(SYS_prctl, option, a, b, c, d, 0);

    after_prctl(option, a, d, sandbox, result);
    return result;
}

static long pass_on(long number, long a, long b, long c, long d, long e, long f)
{
    if (next.syscall)
        return next.syscall(number, a, b, c, d, e, f);
    return system_call(number, a, b, c, d, e, f);
}

static NOINLINE long call_prctl(long number, long a, long b, long c, long d, long e, long f)
{
    struct sandbox *sandbox = before_prctl((int)a, b, c);
    long result = pass_on(number, a, b, c, d, e, f);

    after_prctl((int)a, b, e, sandbox, result);
    return result;
}

static NOINLINE long call_seccomp(long number, long a, long b, long c, long d, long e, long f)
{
    unsigned operation = (unsigned)a, flags = (unsigned)b;
    struct sandbox *sandbox = NULL;

    if (operation == SECCOMP_SET_MODE_FILTER)
        sandbox =
            confine_to_filter((const struct sock_fprog *)c, flags & SECCOMP_FILTER_FLAG_TSYNC);
    else if (operation == SECCOMP_SET_MODE_STRICT && !flags && !c)
        sandbox = confine_strictly();
    long result = pass_on(number, a, b, c, d, e, f);
    if (result < 0)
        sandbox_withdraw(sandbox);
    return result;
}

static NOINLINE long call_exec(long number, long a, long b, long c, long d, long e, long f)
{
    bool has_finished = ending_before_exec();
    long result = pass_on(number, a, b, c, d, e, f);

    ending_after_exec(has_finished);
    return result;
}

/* Any other call is passed on by a jump, as a clone may come back on another stack. */
WRAPPER long wrapper_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_prctl)
        return call_prctl(number, a, b, c, d, e, f);
    if (number == SYS_seccomp)
        return call_seccomp(number, a, b, c, d, e, f);
    if (number == SYS_execve || number == SYS_execveat)
        return call_exec(number, a, b, c, d, e, f);
    if (doors_include(number))
        return doors_call(number, a, b, c, d);
    if (wait_calls_wants(number, b))
        return wait_calls_futex(a, b, c, d, e, f);
    if (number == SYS_close)
        descriptors_forget((int)a);
    if (number == SYS_exit_group)
        ending_before_exit();
    return pass_on(number, a, b, c, d, e, f);
}

/* For a static program, in which our wrapper keeps libc's function out. */
static int set_name(pthread_t thread, pid_t tid, const char *name)
{
    char path[48];

    if (strlen(name) > LONGEST_NAME)
        return ERANGE;
    if (thread == pthread_self())
        return prctl(PR_SET_NAME, name) == 0 ? 0 : errno;
    text_format(path, sizeof path, "/proc/self/task/%lu/comm", (uint64_t)tid);
    int file = open(path, O_WRONLY | O_CLOEXEC);
    int error = file < 0 || write(file, name, strlen(name)) < 0 ? errno : 0;
    if (file >= 0)
        close(file);
    return error;
}

WRAPPER int wrapper_pthread_setname_np(pthread_t thread, const char *name)
{
    clockid_t clock;

    next_resolve();
    /* The id of a thread's CPU clock holds that of the thread. */
    pid_t tid = pthread_getcpuclockid(thread, &clock) == 0 ? ~(clock >> 3) : -1;
    int error = next.name_thread ? next.name_thread(thread, name) : set_name(thread, tid, name);
    if (!error)
        names_note(thread == pthread_self() ? 0 : tid, name);
    return error;
}
