#include "features/sampler.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/config.h"
#include "base/lock.h"
#include "base/message.h"
#include "code/modules.h"
#include "features/chain.h"
#include "features/masks.h"
#include "features/samples.h"
#include "process/process.h"
#include "threads/threads.h"

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

static void on_signal(int signal, siginfo_t *info, void *context);

extern HIDDEN struct feature sampler_feature;

static struct chain chain = {.signal = SAMPLER_SIGNAL, .handler = on_signal};
static bool is_on;
static uint64_t period_ns, tick_ns;
/* Timers, by thread id, of threads that were running at the start and that we have not met. */
static struct map strangers;
/* The timer of this thread's latest sample, plus one. */
static THREAD_LOCAL int latest_timer;

/* A thread's timer, plus one. */
static int *timer_of(struct thread *thread)
{
    return thread_state(thread, &sampler_feature);
}

static void thread_ends(struct thread *thread);

/* Timers fire on kernel ticks, so one signal may stand for several periods. A thread's first
 * stands for a whole tick: that makes up, on average, for its time after the last. */
static uint32_t weight_of(const siginfo_t *info)
{
    bool is_first = latest_timer != info->si_timerid + 1;

    latest_timer = info->si_timerid + 1;
    if (is_first && tick_ns > period_ns)
        return (uint32_t)((tick_ns + (scatter(clock_now()) >> 24) % period_ns) / period_ns);
    return 1 + (uint32_t)MAX(info->si_overrun, 0);
}

/* The program blocked the signal, and may be waiting for it with sigwait or signalfd. This
 * thread takes no more samples, blocks the signal after all, and sends it again. */
static void hand_back(siginfo_t *info, ucontext_t *context)
{
    /* It came through the passing mask of ppoll or sigsuspend, and so was to be ignored. */
    if (sigismember(&context->uc_sigmask, SAMPLER_SIGNAL))
        return;
    lock_write();
    long tid = syscall(SYS_gettid);
    if (threads_own())
        thread_ends(threads_own());
    atomic_or(&store_process->flags, KPRF_PROCESS_SIGNAL_BLOCKED);
    sigaddset(&context->uc_sigmask, SAMPLER_SIGNAL);
    if (info->si_code == SI_TKILL)
        syscall(SYS_tgkill, getpid(), tid, SAMPLER_SIGNAL);
    else
        syscall(SYS_rt_sigqueueinfo, tid, SAMPLER_SIGNAL, info);
    lock_release();
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &chain) {
        if (load_relaxed(&is_on)) {
            samples_record(arch_registers(context).pc, weight_of(info));
            FEATURES_TELL(tick, ());
        }
    } else if (!chain_pass_on(&chain, info, context) && masks_hide_sampler() && sampler_is_on()) {
        hand_back(info, context);
    }
}

/* A random tick within the first period, which gives shorter threads their fair chance. */
static struct timespec first_expiry(pid_t tid)
{
    uint64_t phase = (scatter((uint64_t)tid + clock_now()) >> 24) % period_ns;

    return (struct timespec){0, (long)MAX(phase - phase % tick_ns, 1)};
}

/* Raw calls, as glibc's may allocate. Returns the timer's id plus one, or 0. */
static int arm(pid_t tid)
{
    enum { THREAD_CPU_CLOCK = 6 };
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = SAMPLER_SIGNAL,
                             .sigev_value.sival_ptr = &chain};
    const struct timespec period = {(time_t)(period_ns / NS_PER_SECOND),
                                    (long)(period_ns % NS_PER_SECOND)};
    const struct itimerspec schedule = {period, first_expiry(tid)};
    int timer;

    event.sigev_notify_thread_id = tid;
    if (syscall(SYS_timer_create, (clockid_t)(~(uint32_t)tid << 3 | THREAD_CPU_CLOCK), &event,
                &timer) != 0) {
        if (errno != EINVAL)
            atomic_or(&store_process->flags, KPRF_PROCESS_TIMER_FAILED);
        return 0;
    }
    syscall(SYS_timer_settime, timer, 0, &schedule, NULL);
    return timer + 1;
}

static void disarm(int timer)
{
    if (timer)
        syscall(SYS_timer_delete, timer - 1);
}

bool sampler_is_on(void)
{
    return load_relaxed(&is_on) && gate.value > GATE_SHUT;
}

bool sampler_needs_unblocked(void)
{
    if (!sampler_is_on())
        return false;
    if (chain_program_has_handler(&chain))
        atomic_or(&store_process->flags, KPRF_PROCESS_SIGNAL_BLOCKED);
    return !chain_program_has_handler(&chain);
}

static void thread_begins(struct thread *thread)
{
    if (!is_on)
        return;
    uint64_t tid = (uint64_t)thread->record->tid;
    disarm((int)map_get(&strangers, tid));
    map_remove(&strangers, tid);
    masks_keep_open(SAMPLER_SIGNAL);
    *timer_of(thread) = arm(thread->record->tid);
}

static void thread_ends(struct thread *thread)
{
    disarm(*timer_of(thread));
    *timer_of(thread) = 0;
}

static int arm_other(uint64_t tid)
{
    if (!masks_other_blocks(tid, SAMPLER_SIGNAL))
        return arm((pid_t)tid);
    atomic_or(&store_process->flags, KPRF_PROCESS_SIGNAL_BLOCKED);
    return 0;
}

static void arm_stranger(uint64_t tid, void *unused)
{
    (void)unused;
    for (const struct thread *thread = threads_first(); thread; thread = thread->next)
        if ((uint64_t)thread->record->tid == tid)
            return;
    int timer = arm_other(tid);
    if (timer && !map_put(&strangers, tid, (uint64_t)timer))
        disarm(timer);
}

static void arm_all(void)
{
    struct timespec tick = {0};

    syscall(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
    tick_ns = (uint64_t)MAX(tick.tv_nsec, 1);
    masks_keep_open(SAMPLER_SIGNAL);
    for (struct thread *thread = threads_first(); thread; thread = thread->next)
        if (thread->record->state != KPRF_THREAD_ENDED)
            *timer_of(thread) = arm_other((uint64_t)thread->record->tid);
    masks_each_thread(arm_stranger, NULL);
}

static int start_locked(uint64_t period)
{
    if (is_on && period == period_ns)
        return 0;
    int error = is_on ? message_fail(EBUSY, "the sampler is running at another rate")
                      : samples_prepare(period);
    if (error)
        return error;
    period_ns = period;
    chain_install(&chain);
    is_on = true;
    arm_all();
    return 0;
}

int sampler_start(unsigned hz)
{
    int error = process_initialize();

    if (error)
        return error;
    if (hz > CONFIG_MAX_SAMPLE_HZ)
        return message_fail(EINVAL, "the sampler takes at most 100000 samples a second");
    uint64_t rate = hz ? hz : config.sample_hz;
    if (!process_is_fork())
        modules_list_all();
    threads_register();
    lock_write();
    error = start_locked(NS_PER_SECOND / (rate ? rate : CONFIG_DEFAULT_SAMPLE_HZ));
    lock_release();
    return error;
}

/* Until it execs, a vfork child has our memory, but its own handlers and no timers. */
static void stop(bool is_taken)
{
    if (!sampler_is_on())
        return;
    lock_write();
    if (is_on && store_process->pid == getpid()) {
        is_on = false;
        for (struct thread *thread = threads_first(); thread; thread = thread->next)
            thread_ends(thread);
        for (size_t i = 0; i < strangers.capacity; i++)
            disarm(strangers.slots[i].key ? (int)strangers.slots[i].value : 0);
        map_free(&strangers);
        if (!chain_restore(&chain) || is_taken)
            atomic_or(&store_process->flags, KPRF_PROCESS_SIGNAL_TAKEN);
    }
    lock_release();
    if (!load_relaxed(&is_on))
        masks_reinstate(SAMPLER_SIGNAL);
}

void sampler_stop(void)
{
    stop(false);
}

void sampler_give_up_signal(void)
{
    stop(true);
}

/* A child inherits no timers. */
static void after_fork(bool is_running)
{
    bool was_on = is_on;

    is_on = false;
    latest_timer = 0;
    strangers = (struct map){0};
    samples_forget();
    lock_write();
    is_on = was_on && is_running && samples_prepare(period_ns) == 0;
    if (!is_on)
        chain_restore(&chain);
    lock_release();
    if (is_on)
        threads_register();
}

static void start_if_configured(void)
{
    if (config.sample_hz)
        sampler_start(0);
}

struct feature sampler_feature = {.started = start_if_configured,
                                  .thread_begin = thread_begins,
                                  .thread_end = thread_ends,
                                  .reset = samples_reset,
                                  .forked = after_fork,
                                  .finish = sampler_stop,
                                  .thread_state_size = sizeof(int)};
