#include "features/sampler/cpu_timer.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "threads/tasks.h"

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

static struct {
    uint64_t period_ns, tick_ns;
} timers;

/* The timer of this thread's latest signal. */
static THREAD_LOCAL cpu_timer latest;

uint64_t cpu_timer_configure(uint64_t period_ns)
{
    struct timespec tick = {0};

    syscall(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
    timers.period_ns = period_ns;
    return timers.tick_ns = (uint64_t)MAX(tick.tv_nsec, 1);
}

static uint64_t random_phase(uint64_t seed)
{
    return (scatter(seed + clock_now()) >> 24) % timers.period_ns;
}

/* A random tick within the first period, which gives shorter threads their fair chance. */
static struct timespec first_expiry(pid_t tid)
{
    uint64_t phase = random_phase((uint64_t)tid);

    return (struct timespec){0, (long)MAX(phase - phase % timers.tick_ns, 1)};
}

/* Raw calls, as glibc's may allocate. */
static cpu_timer arm(pid_t tid, struct itimerspec schedule)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = CPU_TIMER_SIGNAL,
                             .sigev_value.sival_ptr = &timers};
    int id;

    event.sigev_notify_thread_id = tid;
    if (syscall(SYS_timer_create, tasks_cpu_clock(tid), &event, &id) != 0)
        return 0;
    syscall(SYS_timer_settime, id, 0, &schedule, NULL);
    return id + 1;
}

cpu_timer cpu_timer_arm(pid_t tid)
{
    const struct timespec period = {(time_t)(timers.period_ns / NS_PER_SECOND),
                                    (long)(timers.period_ns % NS_PER_SECOND)};

    return arm(tid, (struct itimerspec){period, first_expiry(tid)});
}

cpu_timer cpu_timer_arm_alarm(long ns)
{
    return arm((pid_t)syscall(SYS_gettid), (struct itimerspec){{0, ns}, {0, ns}});
}

void cpu_timer_disarm(cpu_timer timer)
{
    if (timer)
        syscall(SYS_timer_delete, timer - 1);
}

bool cpu_timer_has_sent(const siginfo_t *info)
{
    return info->si_code == SI_TIMER && info->si_value.sival_ptr == &timers;
}

bool cpu_timer_is_of_own_thread(void)
{
    clockid_t clock;

    return pthread_getcpuclockid(pthread_self(), &clock) == 0 &&
           clock == tasks_cpu_clock((pid_t)syscall(SYS_gettid));
}

/* A thread's first signal stands for a whole tick: that makes up, on average, for its time after
 * the last. */
struct periods cpu_timer_periods(const siginfo_t *info)
{
    uint32_t passed = 1 + (uint32_t)MAX(info->si_overrun, 0);
    bool is_first = latest != info->si_timerid + 1;

    latest = info->si_timerid + 1;
    if (!is_first || timers.tick_ns <= timers.period_ns)
        return (struct periods){passed, 0};
    uint32_t all = (uint32_t)((timers.tick_ns + random_phase(0)) / timers.period_ns);
    /* On a busy machine, ticks may have missed the thread for long. */
    return (struct periods){passed > all + 1 ? passed : all, all - MIN(all, passed)};
}

void cpu_timer_forget(void)
{
    latest = 0;
}
