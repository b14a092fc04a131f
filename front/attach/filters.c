#include "attach/filters.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "attach/proc_files.h"
#include "attach/visit.h"
#include "base/memory.h"

#define CALL(name)        \
    {                     \
        SYS_##name, #name \
    }

/* The runtime makes no others under a filter that it has not seen installed. */
static const struct {
    uint32_t number;
    const char *name;
} calls[] = {
    /* clang-format off */
    CALL(brk), CALL(clock_getres), CALL(clock_gettime), CALL(clone), CALL(close), CALL(exit),
    {436, "close_range"}, CALL(process_vm_readv),
    CALL(fcntl), CALL(fstat), CALL(ftruncate), CALL(futex), CALL(getcwd), CALL(getdents64),
    CALL(getpeername), CALL(getpid), CALL(getppid), CALL(getrandom), CALL(getrlimit),
    CALL(getrusage), CALL(getsockname), CALL(gettid), CALL(lseek), CALL(madvise), CALL(mmap),
    CALL(mprotect), CALL(mremap), CALL(munmap), CALL(newfstatat), CALL(openat), CALL(prctl),
    CALL(pread64), CALL(pwrite64), CALL(read), CALL(readlinkat), CALL(restart_syscall),
    CALL(rt_sigaction), CALL(rt_sigprocmask), CALL(rt_sigreturn), CALL(rt_sigtimedwait),
    CALL(geteuid), CALL(get_robust_list), CALL(sigaltstack), CALL(waitid), CALL(rt_sigpending),
    CALL(tgkill), CALL(timer_create), CALL(timer_delete), CALL(timer_settime), CALL(truncate),
    CALL(uname), CALL(unlinkat), CALL(write),
    /* clang-format on */
};

/* What the accumulator may hold at a step, as a set. Arguments are not known. */
enum { HOLDS_NUMBER = 1, HOLDS_ARCH = 2, HOLDS_OTHER = 4 };

static uint8_t loaded_by(struct sock_filter step)
{
    if (step.code != (BPF_LD | BPF_W | BPF_ABS))
        return HOLDS_OTHER;
    return step.k == offsetof(struct seccomp_data, nr)     ? HOLDS_NUMBER
           : step.k == offsetof(struct seccomp_data, arch) ? HOLDS_ARCH
                                                           : HOLDS_OTHER;
}

static bool is_taken(struct sock_filter jump, uint32_t value)
{
    switch (BPF_OP(jump.code)) {
    case BPF_JEQ:
        return value == jump.k;
    case BPF_JGT:
        return value > jump.k;
    case BPF_JGE:
        return value >= jump.k;
    default:
        return value & jump.k;
    }
}

static void follow_jump(uint8_t *next, struct sock_filter jump, uint8_t holds, uint32_t number)
{
    if (BPF_OP(jump.code) == BPF_JA) {
        next[jump.k] |= holds;
        return;
    }
    uint8_t unknown = BPF_SRC(jump.code) == BPF_X ? holds : holds & HOLDS_OTHER;
    next[jump.jt] |= unknown;
    next[jump.jf] |= unknown;
    next[is_taken(jump, number) ? jump.jt : jump.jf] |= holds & HOLDS_NUMBER;
    next[is_taken(jump, AUDIT_ARCH_X86_64) ? jump.jt : jump.jf] |= holds & HOLDS_ARCH;
}

static bool is_deadly(struct sock_filter verdict)
{
    uint32_t action = verdict.k & SECCOMP_RET_ACTION_FULL;

    return BPF_RVAL(verdict.code) != BPF_K || action == SECCOMP_RET_KILL_PROCESS ||
           action == SECCOMP_RET_KILL_THREAD || action == SECCOMP_RET_TRAP;
}

/* The kernel has checked that all jumps lead forward, and stay within the filter. */
static bool might_kill(const struct sock_filter *steps, size_t count, uint32_t number)
{
    uint8_t holds[BPF_MAXINSNS + 1] = {HOLDS_OTHER};

    for (size_t at = 0; at < count; at++) {
        unsigned class = BPF_CLASS(steps[at].code);
        if (!holds[at])
            continue;
        if (class == BPF_RET && is_deadly(steps[at]))
            return true;
        if (class == BPF_JMP)
            follow_jump(holds + at + 1, steps[at], holds[at], number);
        else if (class != BPF_RET)
            holds[at + 1] |= loaded_by(steps[at]);
    }
    return false;
}

static void judge(const struct sock_filter *steps, size_t count, void *deadly_call)
{
    for (size_t i = 0; i < LENGTH(calls); i++)
        if (might_kill(steps, count, calls[i].number))
            *(const char **)deadly_call = calls[i].name;
}

static uint64_t filter_count(int32_t tid)
{
    return proc_files_number(tid, "status", "Seccomp_filters:", 10);
}

/* Within a container, kprf has the container's filter too, and then cannot read any. */
static bool has_only_our_filters(int32_t tid)
{
    return filter_count(getpid()) && filter_count(tid) == filter_count(getpid()) &&
           proc_files_last_number(tid, "NSpid:") == (uint64_t)tid;
}

static bool check_thread(struct space *space, int32_t tid, struct problem *problem)
{
    const char *deadly_call = NULL;

    if (proc_files_number(tid, "status", "Seccomp:", 10) == SECCOMP_MODE_STRICT)
        return FAIL(problem, "it is in seccomp's strict mode, which would kill it; start it with "
                             "`kprf run`");
    if (has_only_our_filters(tid))
        return true;
    if (geteuid() != 0 || !visit_filters(space, tid, judge, &deadly_call))
        return FAIL(problem, "it has a seccomp filter that might kill it, which only the host's "
                             "root can read; run kprf as root, or start it with `kprf run`");
    return !deadly_call || FAIL(problem,
                                "its seccomp filter might kill it for calling %s; allow "
                                "that, or start it with `kprf run`",
                                deadly_call);
}

/* Threads that have as many filters as the one before are taken to have inherited the same. */
bool filters_check(struct space *space, struct problem *problem)
{
    struct pids threads = proc_files_threads(space->pid);
    uint64_t count_checked = UINT64_MAX;
    bool is_safe = true;

    for (size_t i = 0; is_safe && i < threads.count; i++) {
        int32_t tid = threads.items[i];
        if (proc_files_number(tid, "status", "Seccomp:", 10) && proc_files_is_alive(tid) &&
            filter_count(tid) != count_checked) {
            count_checked = filter_count(tid);
            is_safe = check_thread(space, tid, problem);
        }
    }
    free(threads.items);
    return is_safe;
}
