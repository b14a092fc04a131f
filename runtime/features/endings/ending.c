/* Wraps the ways to end a process image that run no exit handlers. */
#include "features/endings/ending.h"

#include <fcntl.h>
#include <stdarg.h>

#include "base/guests.h"
#include "base/system.h"
#include "code/next.h"
#include "features/sampler/sampler.h"
#include "features/signals/masks.h"
#include "process/brief.h"
#include "process/finish.h"
#include "record/gate.h"

void ending_before_exit(void)
{
    if (guests_is_caller())
        guests_leave();
    else if (brief_is_asleep || (gate_is_open() && store_process->state != KPRF_STATE_FINISHED))
        finish_profile(false);
}

static THREAD_LOCAL uint64_t blocked_for_exec;

/* The new image inherits the mask, so it has to be the one that the program believes in. It would
 * also inherit a sample that was left pending. */
bool ending_before_exec(void)
{
    bool has_finished = finish_for_now();

    blocked_for_exec = masks_spared();
    if (blocked_for_exec & SIGNAL_BIT(SIGURG) && has_finished)
        sampler_use_ticks_only();
    if (blocked_for_exec)
        masks_set_in_kernel(SIG_BLOCK, blocked_for_exec);
    return has_finished;
}

void ending_after_exec(bool has_finished)
{
    if (blocked_for_exec)
        masks_set_in_kernel(SIG_UNBLOCK, blocked_for_exec);
    if (has_finished)
        finish_take_back();
}

WRAPPER __attribute__((noreturn)) void wrapper__exit(int status)
{
    ending_before_exit();
    if (next.exit)
        next.exit(status);
    system_call(SYS_exit_group, status, 0, 0, 0, 0, 0);
    __builtin_trap();
}

WRAPPER __attribute__((noreturn)) void wrapper__Exit(int status)
    __attribute__((alias("wrapper__exit")));

static int exec_path(const char *path, char *const arguments[], char *const environment[])
{
    next_resolve();
    bool has_finished = ending_before_exec();
    if (next.execve)
        next.execve(path, arguments, environment);
    else
        system_call(SYS_execve, (long)path, (long)arguments, (long)environment, 0, 0, 0);
    ending_after_exec(has_finished);
    return -1;
}

static int exec_name(const char *name, char *const arguments[], char *const environment[])
{
    next_resolve();
    bool has_finished = ending_before_exec();
    next.execvpe(name, arguments, environment);
    ending_after_exec(has_finished);
    return -1;
}

static int exec_at(int folder, const char *path, char *const arguments[], char *const environment[],
                   int flags)
{
    bool has_finished = ending_before_exec();

    system_call(SYS_execveat, folder, (long)path, (long)arguments, (long)environment, flags, 0);
    ending_after_exec(has_finished);
    return -1;
}

WRAPPER exec_function wrapper_execve __attribute__((alias("exec_path")));
WRAPPER exec_function wrapper_execvpe __attribute__((alias("exec_name")));
WRAPPER __typeof__(exec_at) wrapper_execveat __attribute__((alias("exec_at")));

WRAPPER int wrapper_execv(const char *path, char *const arguments[])
{
    return exec_path(path, arguments, environ);
}

WRAPPER int wrapper_execvp(const char *name, char *const arguments[])
{
    return exec_name(name, arguments, environ);
}

WRAPPER int wrapper_fexecve(int file, char *const arguments[], char *const environment[])
{
    next_resolve();
    if (!next.fexecve)
        return exec_at(file, "", arguments, environment, AT_EMPTY_PATH);
    bool has_finished = ending_before_exec();
    next.fexecve(file, arguments, environment);
    ending_after_exec(has_finished);
    return -1;
}

static int exec_list(exec_function *exec, const char *path, const char *first, va_list rest,
                     bool lists_environment)
{
    size_t count = 1;
    va_list counted;

    va_copy(counted, rest);
    for (const char *argument = first; argument; argument = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char *arguments[count];
    for (size_t i = 0; i < count; i++)
        arguments[i] = i ? va_arg(rest, char *) : (char *)first;
    return exec(path, arguments, lists_environment ? va_arg(rest, char *const *) : environ);
}

#define DEFINE_WITH_LIST(name, exec, lists_environment)                     \
    WRAPPER int wrapper_##name(const char *path, const char *first, ...)    \
    {                                                                       \
        va_list rest;                                                       \
        va_start(rest, first);                                              \
        int result = exec_list(exec, path, first, rest, lists_environment); \
        va_end(rest);                                                       \
        return result;                                                      \
    }

DEFINE_WITH_LIST(execl, exec_path, false)
DEFINE_WITH_LIST(execle, exec_path, true)
DEFINE_WITH_LIST(execlp, exec_name, false)
