#include "attach/x86_64/tracee.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "attach/proc_files.h"
#include "attach/x86_64/timeout.h"
#include "attach/x86_64/transfer.h"
#include "base/numbers.h"
#include "load/proc.h"

#define SYSTEM_CALL_SIGNAL (SIGTRAP | 0x80)
#define SYSTEM_CALL_SIZE 2
#define LOOK_EVERY_MS 100

static size_t stub_size(void)
{
    return (uintptr_t)stub_end - (uintptr_t)stub_start;
}

bool tracee_prepare(struct tracee *tracee, struct space *space)
{
    *tracee = (struct tracee){.space = space, .stub = space_padding(space, stub_size())};
    return tracee->stub && stub_size() <= sizeof tracee->padding;
}

static enum stop classify(struct tracee *tracee, int status)
{
    if (!WIFSTOPPED(status))
        return STOP_GONE;
    if (status >> 16 == PTRACE_EVENT_STOP)
        return STOP_INTERRUPTED;
    if (WSTOPSIG(status) == SYSTEM_CALL_SIGNAL)
        return STOP_SYSTEM_CALL;
    tracee->signal = WSTOPSIG(status);
    return STOP_SIGNAL;
}

/* The end of a main thread is reported only once all others have ended. */
static enum stop wait_for_stop(struct tracee *tracee, uint32_t limit_ms)
{
    uint64_t end_ms = monotonic_ms() + limit_ms;
    sigset_t child;

    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    for (int status;;) {
        pid_t found = waitpid(tracee->tid, &status, __WALL | WNOHANG);
        if (found)
            return found > 0 ? classify(tracee, status) : STOP_GONE;
        uint64_t left_ms = least(minus(end_ms, monotonic_ms()), LOOK_EVERY_MS);
        if (!left_ms)
            return STOP_LATE;
        if (sigtimedwait(&child, NULL, &(struct timespec){0, (long)left_ms * 1000000}) < 0 &&
            proc_thread_state(tracee->space->pid, tracee->tid) == 'Z')
            return STOP_GONE;
    }
}

enum stop tracee_await(struct tracee *tracee, uint32_t limit_ms, struct user_regs_struct *now)
{
    enum stop stop = wait_for_stop(tracee, limit_ms);

    if (stop == STOP_LATE ||
        (stop != STOP_GONE && ptrace(PTRACE_GETREGS, tracee->tid, 0, now) == 0))
        return stop;
    /* A thread that was killed while it stood still has to be collected. */
    if (stop != STOP_GONE)
        wait_for_stop(tracee, TRACEE_NO_LIMIT);
    tracee->tid = 0;
    errno = ESRCH;
    return STOP_GONE;
}

static void resume(struct tracee *tracee, enum __ptrace_request how)
{
    ptrace(how, tracee->tid, 0, (long)tracee->signal);
    tracee->signal = 0;
}

enum stop tracee_step(struct tracee *tracee, uint32_t limit_ms, struct user_regs_struct *now)
{
    resume(tracee, PTRACE_SYSCALL);
    return tracee_await(tracee, limit_ms, now);
}

bool tracee_set(const struct tracee *tracee, const struct user_regs_struct *registers)
{
    return ptrace(PTRACE_SETREGS, tracee->tid, 0, registers) == 0;
}

/* Any stop takes the place of the one that was asked for. */
bool tracee_interrupt(struct tracee *tracee, bool is_running)
{
    struct user_regs_struct now;

    for (;; is_running = false) {
        ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0);
        if (!is_running)
            resume(tracee, PTRACE_CONT);
        enum stop stop = tracee_await(tracee, TRACEE_NO_LIMIT, &now);
        if (stop != STOP_SYSTEM_CALL)
            return stop != STOP_GONE;
    }
}

static bool is_in_system_call(const struct user_regs_struct *registers)
{
    return (int64_t)registers->orig_rax >= 0;
}

/* Some calls, epoll_wait among them, fail at any stop. They get the result that has the kernel make
 * them again unless a handler runs, as select does. A close has closed even if it fails. */
bool tracee_adopt_registers(struct tracee *tracee)
{
    struct user_regs_struct *own = &tracee->own;

    if (ptrace(PTRACE_GETREGS, tracee->tid, 0, own) != 0)
        return false;
    tracee->asleep_ns = monotonic_ns();
    if (!is_in_system_call(own) || own->rax != (uint64_t)-EINTR || own->orig_rax == SYS_close)
        return true;
    own->rax = (uint64_t)-RESTART_UNLESS_HANDLED;
    return tracee_set(tracee, own);
}

bool tracee_seize(struct tracee *tracee, int32_t tid)
{
    const struct dozing dozing = timeout_look(tid);

    if (ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD) != 0)
        return false;
    tracee->tid = tid;
    tracee->signal = 0;
    if (!tracee_interrupt(tracee, true) || !tracee_adopt_registers(tracee))
        return false;
    tracee->asleep_ns = timeout_confirm(tid, dozing);
    return true;
}

bool tracee_is_restarting(const struct tracee *tracee)
{
    uint64_t error = -tracee->own.rax;

    return is_in_system_call(&tracee->own) && error >= RESTART && error <= RESTART_FROM_BLOCK;
}

bool tracee_place_stub(struct tracee *tracee)
{
    if (!tracee->has_stub)
        tracee->has_stub = space_read(tracee->space, tracee->stub, tracee->padding, stub_size()) &&
                           space_write(tracee->space, tracee->stub, stub_start, stub_size());
    return tracee->has_stub;
}

/* Unlike the file of its memory, this does not write into a guard page. */
uint64_t tracee_push(const struct tracee *tracee, uint64_t sp, void *bytes, size_t size)
{
    struct iovec here = {bytes, size}, there = {(void *)(sp - size), size};

    return process_vm_writev(tracee->tid, &here, 1, &there, 1, 0) == (ssize_t)size ? sp - size : 0;
}

uint64_t tracee_push_frame(const struct tracee *tracee)
{
    const struct user_regs_struct *own = &tracee->own;
    struct stub_frame frame = {0,        own->rax, own->rbx, own->rcx, own->rdx,    own->rsi,
                               own->rdi, own->rbp, own->r8,  own->r9,  own->r10,    own->r11,
                               own->r12, own->r13, own->r14, own->r15, own->eflags, own->rip};

    if (tracee_is_restarting(tracee)) {
        frame.rax = -own->rax == RESTART_FROM_BLOCK ? SYS_restart_syscall : own->orig_rax;
        frame.rip -= SYSTEM_CALL_SIZE;
    }
    return tracee_push(tracee, own->rsp - STUB_RED_ZONE, &frame, sizeof frame);
}

static bool has_tick_pending(const struct tracee *tracee)
{
    uint64_t blocked = proc_files_number(tracee->tid, "status", "SigBlk:", 16);

    return (proc_files_number(tracee->tid, "status", "SigPnd:", 16) & ~blocked) >>
               (TRACEE_TICK_SIGNAL - 1) &
           1;
}

/* The runtime's tick may have come while the thread was awake for our sake. Its handler would end
 * the sleep that the thread is going back to. */
static void drop_ticks(struct tracee *tracee)
{
    for (siginfo_t info; tracee->tid;) {
        if (tracee->signal == TRACEE_TICK_SIGNAL &&
            ptrace(PTRACE_GETSIGINFO, tracee->tid, 0, &info) == 0 && info.si_code == SI_TIMER)
            tracee->signal = 0;
        if (tracee->signal || !has_tick_pending(tracee))
            return;
        /* The kernel drops a deleted timer's tick by itself, and then starts the call again. */
        if (tracee_step(tracee, TRACEE_NO_LIMIT, &(struct user_regs_struct){0}) != STOP_SIGNAL &&
            !(tracee->tid && tracee_interrupt(tracee, false) && tracee_adopt_registers(tracee) &&
              tracee_is_restarting(tracee)))
            return;
    }
}

void tracee_let_go(struct tracee *tracee)
{
    if (!tracee->tid)
        return;
    timeout_shorten(tracee);
    /* A signal of the program's would have cut the transfer short too. */
    if ((tracee->signal && tracee->signal != TRACEE_TICK_SIGNAL) || !transfer_finish(tracee))
        tracee_set(tracee, &tracee->own);
    if (tracee->has_stub && !tracee->keeps_stub)
        space_write(tracee->space, tracee->stub, tracee->padding, stub_size());
    tracee->has_stub = false;
    if (tracee_is_restarting(tracee))
        drop_ticks(tracee);
    if (tracee->tid && ptrace(PTRACE_DETACH, tracee->tid, 0, (long)tracee->signal) != 0)
        wait_for_stop(tracee, TRACEE_NO_LIMIT);
    tracee->tid = 0;
}
