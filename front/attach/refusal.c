#include "attach/refusal.h"

#include <errno.h>
#include <linux/kcmp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "attach/filters.h"
#include "attach/proc_files.h"
#include "load/proc.h"

#define YAMA_SETTING "/proc/sys/kernel/yama/ptrace_scope"

static int yama_level(void)
{
    FILE *file = fopen(YAMA_SETTING, "re");
    int digit = file ? fgetc(file) : '0';

    if (file)
        fclose(file);
    return digit - '0';
}

static bool explain_denial(int32_t pid, struct problem *problem)
{
    uid_t owner = (uid_t)proc_files_number(pid, "status", "Uid:", 10);
    const struct passwd *user = getpwuid(owner);
    int yama = yama_level();

    if (yama >= 3)
        return FAIL(problem,
                    "Yama forbids all tracing until the next boot (%s is 3); start the "
                    "program with `kprf run`",
                    YAMA_SETTING);
    if (owner != getuid() && getuid() != 0)
        return FAIL(problem, "it belongs to another user (%s); run kprf as that user, or as root",
                    user ? user->pw_name : "one with no name here");
    if (getuid() == 0)
        return FAIL(problem, "the kernel does not let kprf trace it; in a container, add the "
                             "capability SYS_PTRACE, or attach from the host");
    if (yama > 0)
        return FAIL(problem,
                    "Yama lets only root trace it (%s is %d); run kprf as root, or have "
                    "root run `sysctl kernel.yama.ptrace_scope=0`",
                    YAMA_SETTING, yama);
    return FAIL(problem, "it has changed its privileges or forbidden tracing; run kprf as root");
}

static bool check_process(int32_t pid, struct problem *problem)
{
    struct proc_status status;

    if (!proc_read(pid, &status))
        return getpgid(pid) < 0 ? FAIL(problem, "no such process")
                                : FAIL(problem, "it belongs to another user; run kprf as root");
    if (!status.living_thread)
        return FAIL(problem, "the process has ended");
    if (status.leader != pid)
        return FAIL(problem, "that is a thread; its process is %d", status.leader);
    if (!status.peak_resident_bytes)
        return FAIL(problem, "it is a thread of the kernel's, or is just ending");
    return true;
}

static bool check_threads(int32_t pid, struct problem *problem)
{
    struct pids threads = proc_files_threads(pid);
    bool is_free = true;

    for (size_t i = 0; is_free && i < threads.count; i++) {
        int32_t tid = threads.items[i];
        uint64_t tracer = proc_files_number(tid, "status", "TracerPid:", 10);
        if (tracer)
            is_free = FAIL(problem,
                           "a debugger or tracer has it already (pid %ju); detach that "
                           "first",
                           (uintmax_t)tracer);
        else if (proc_thread_state(pid, tid) == 'T')
            is_free = FAIL(problem, "it is stopped; continue it first, with `kill -CONT %d`", pid);
        else if (proc_files_mention(tid, "wchan", "freezer"))
            is_free = FAIL(problem, "it is frozen; unpause its container first");
        else if (proc_files_mention(tid, "status", "x86_Thread_features:\tshstk"))
            is_free = FAIL(problem, "it runs with a shadow stack; start it with `kprf run`");
    }
    free(threads.items);
    return is_free;
}

static bool check_program(const struct space *space, struct problem *problem)
{
    Dwfl_Module *libc = space_libc(space);
    unsigned char identity[EI_NIDENT] = {0};

    if (!libc && space_module(space, "ld-musl-*,libc.so"))
        return FAIL(problem, "it uses musl, and kprf is for glibc; build it against glibc");
    /* In the middle of an exec, not even the program need be there. */
    if (!libc &&
        (space_module(space, "ld-*.so*") || !dwfl_addrmodule(space->modules, space->entry)))
        return FAIL(problem, "it has not loaded glibc, or not yet; try again");
    if (!libc)
        return FAIL(problem, "it is statically linked, so the runtime cannot be loaded into it; "
                             "rebuild it with kprf-cc, or link it dynamically");
    space_read(space, space_start_of(libc), identity, sizeof identity);
    if (identity[EI_CLASS] == ELFCLASS32)
        return FAIL(problem, "it is a 32-bit program; build it for 64 bits");
    if (syscall(SYS_kcmp, space->pid, proc_parent(space->pid), KCMP_VM, 0, 0) == 0)
        return FAIL(problem, "it still shares its parent's memory; try again");
    return true;
}

bool refusal_open(struct space *space, int32_t pid, struct problem *problem)
{
    *space = (struct space){.memory = -1};
    if (!check_process(pid, problem))
        return false;
    if (!space_open(space, pid))
        return errno == EACCES || errno == EPERM
                   ? explain_denial(pid, problem)
                   : FAIL(problem, "cannot read its memory: %s", strerror(errno));
    return check_threads(pid, problem) && check_program(space, problem) &&
           filters_check(space, problem);
}
