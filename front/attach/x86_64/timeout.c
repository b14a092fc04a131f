#include "attach/x86_64/timeout.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/numbers.h"

#define MS UINT64_C(1000000)
#define SECOND (1000 * MS)
/* A thread that wakes in the microseconds between our look and its stop may be found at the very
 * start of its next call, which looks the same. For one that sleeps so long, that is too rare to
 * matter. */
#define SHORTEST_SLEEP_NS (20 * MS)

/* Which argument it is, and whether it points to a timespec or counts milliseconds. */
struct timeout {
    unsigned argument; /* 0 if there is none */
    bool is_pointer;
};

static struct timeout timeout_of(int64_t number)
{
    switch (number) {
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return (struct timeout){3, false};
    case SYS_rt_sigtimedwait:
        return (struct timeout){2, true};
    case SYSTEM_EPOLL_PWAIT2:
    case SYS_semtimedop:
        return (struct timeout){3, true};
    case SYS_io_getevents:
        return (struct timeout){4, true};
    default:
        return (struct timeout){0};
    }
}

static bool is_set(struct timeout timeout, uint64_t value)
{
    return timeout.argument && (timeout.is_pointer ? value != 0 : (int)value > 0);
}

/* Other code may need the register again, or keep data below its stack pointer. */
static bool is_in_libc(const struct space *space, uint64_t pc)
{
    return dwfl_addrmodule(space->modules, pc) == space_libc(space);
}

/* The scheduler's clock differs from one CPU to the next, and stands still in interrupts. */
static uint64_t scheduler_clock_on(int cpu)
{
    cpu_set_t before, only;
    uint64_t now = 0;

    CPU_ZERO(&only);
    CPU_SET((size_t)cpu, &only);
    if (sched_getaffinity(0, sizeof before, &before) != 0 ||
        sched_setaffinity(0, sizeof only, &only) != 0)
        return 0;
    /* Asking for our CPU time brings the figure up to date. */
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &(struct timespec){0});
    now = proc_files_last_ran_ns(getpid());
    sched_setaffinity(0, sizeof before, &before);
    return now;
}

static uint64_t sleeps_of(int32_t tid)
{
    return proc_files_number(tid, "status", "voluntary_ctxt_switches:", 10);
}

struct dozing timeout_look(int32_t tid)
{
    struct whereabouts where = proc_files_whereabouts(tid);
    struct timeout timeout = timeout_of(where.number);

    if (!where.pc || !is_set(timeout, where.arguments[timeout.argument]))
        return (struct dozing){0};
    uint64_t sleeps = sleeps_of(tid), last_ran = proc_files_last_ran_ns(tid);
    uint64_t slept = last_ran ? minus(scheduler_clock_on(proc_files_cpu(tid)), last_ran) : 0;
    uint64_t now = monotonic_ns();
    if (slept < SHORTEST_SLEEP_NS || proc_files_last_ran_ns(tid) != last_ran)
        return (struct dozing){0};
    /* The two clocks' rates may differ a little. */
    return (struct dozing){now - (slept - slept / 1000), sleeps};
}

uint64_t timeout_confirm(int32_t tid, struct dozing dozing)
{
    bool has_slept_on = dozing.since_ns && sleeps_of(tid) == dozing.sleeps + 1;

    return has_slept_on ? dozing.since_ns : monotonic_ns();
}

/* libc's functions leave the red zone unused, and no signal's frame overwrites it. */
static void shorten_timespec(const struct tracee *tracee, unsigned long long *pointer,
                             uint64_t spent_ns)
{
    struct timespec left;

    if (!space_read(tracee->space, *pointer, &left, sizeof left) || left.tv_sec > INT32_MAX)
        return;
    uint64_t ns = minus(timespec_ns(left), spent_ns);
    left = (struct timespec){(time_t)(ns / SECOND), (long)(ns % SECOND)};
    uint64_t copy =
        tracee_push(tracee, tracee->own.rsp - STUB_RED_ZONE + sizeof left, &left, sizeof left);
    *pointer = copy ? copy : *pointer;
}

void timeout_shorten(struct tracee *tracee)
{
    struct user_regs_struct *own = &tracee->own;
    unsigned long long *const arguments[] = {&own->rdi, &own->rsi, &own->rdx, &own->r10, &own->r8};
    struct timeout timeout = timeout_of((int64_t)own->orig_rax);
    unsigned long long *value = arguments[timeout.argument];
    uint64_t spent_ns = monotonic_ns() - tracee->asleep_ns;

    if (!tracee_is_restarting(tracee) || !is_set(timeout, *value) ||
        !is_in_libc(tracee->space, own->rip))
        return;
    if (timeout.is_pointer)
        shorten_timespec(tracee, value, spent_ns);
    else
        *value = minus((uint32_t)*value, spent_ns / MS);
}

bool timeout_would_suffer(const struct space *space, int32_t tid)
{
    struct whereabouts where = proc_files_whereabouts(tid);
    struct timeout timeout = timeout_of(where.number);
    uint64_t value = where.arguments[timeout.argument];

    if (!where.pc || !is_set(timeout, value))
        return where.pc && where.number == SYSTEM_IO_URING_ENTER;
    return (timeout.is_pointer || (uint32_t)value > SECOND / MS) &&
           !(is_in_libc(space, where.pc) && proc_files_last_ran_ns(tid));
}
