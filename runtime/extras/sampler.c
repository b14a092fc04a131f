#include "extras/sampler.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/config.h"
#include "base/lock.h"
#include "base/message.h"
#include "base/text.h"
#include "code/modules.h"
#include "extras/chain.h"
#include "extras/samples.h"
#include "process/process.h"
#include "process/threads.h"

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

static void on_signal(int signal, siginfo_t *info, void *context);

static struct chain chain = {.signal = SAMPLER_SIGNAL, .handler = on_signal};
static bool is_on;
static uint64_t period_ns;
/* Timers, by thread id, of threads that were running at the start and that we have not met. */
static struct map strangers;

static void on_signal(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &chain)
        chain_pass_on(&chain, info, context);
    else if (load_relaxed(&is_on))
        /* These timers fire on kernel ticks, so one signal may stand for several periods. */
        samples_record(arch_registers(context).pc, 1 + (uint32_t)MAX(info->si_overrun, 0));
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
    /* A random first period gives threads that are shorter than one their fair chance. */
    const struct timespec first = {0, (long)(scatter((uint64_t)tid) % (period_ns - 1)) + 1};
    const struct itimerspec schedule = {period, first};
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

static void unblock_own(void)
{
    if (shield_hides_blocked(SAMPLER_SIGNAL) && sampler_needs_unblocked())
        shield_unblock_later(SAMPLER_SIGNAL);
}

void sampler_thread_begins(struct lane *lane)
{
    if (!is_on)
        return;
    uint64_t tid = (uint64_t)lane->thread->tid;
    disarm((int)map_get(&strangers, tid));
    map_remove(&strangers, tid);
    unblock_own();
    lane->timer = arm(lane->thread->tid);
}

void sampler_thread_ends(struct lane *lane)
{
    disarm(lane->timer);
    lane->timer = 0;
}

/* Another thread's mask is not ours to change, and a sample must not wait in it. */
static bool blocks_signal(uint64_t tid)
{
    static char status[4096];
    char path[48];
    struct span rest, line;
    uint64_t mask;

    text_format(path, sizeof path, "/proc/self/task/%lu/status", tid);
    rest = (struct span){status, text_read_file(path, status, sizeof status)};
    while (span_next(&rest, "\n\t", &line))
        if (span_is(line, "SigBlk:") && span_number(&rest, 16, &mask))
            /* Only our shield blocks glibc's own signals too, and it will be lowered. */
            return mask >> (SAMPLER_SIGNAL - 1) & 1 && !(mask >> (__SIGRTMIN - 1) & 1);
    return false;
}

static int arm_other(uint64_t tid)
{
    if (tid == (uint64_t)syscall(SYS_gettid) || !blocks_signal(tid))
        return arm((pid_t)tid);
    atomic_or(&store_process->flags, KPRF_PROCESS_SIGNAL_BLOCKED);
    return 0;
}

static void arm_stranger(const char *name)
{
    struct span digits = span_of(name);
    uint64_t tid;

    if (!span_number(&digits, 10, &tid))
        return;
    for (const struct lane *lane = threads_first(); lane; lane = lane->next)
        if ((uint64_t)lane->thread->tid == tid)
            return;
    int timer = arm_other(tid);
    if (timer && !map_put(&strangers, tid, (uint64_t)timer))
        disarm(timer);
}

static void arm_all(void)
{
    static _Alignas(struct dirent64) char entries[4096];
    int folder = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    unblock_own();
    for (struct lane *lane = threads_first(); lane; lane = lane->next)
        if (lane->thread->state != KPRF_THREAD_ENDED)
            lane->timer = arm_other((uint64_t)lane->thread->tid);
    if (folder < 0)
        return;
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;)
        for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen)
            arm_stranger(((struct dirent64 *)(entries + at))->d_name);
    close(folder);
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
        for (struct lane *lane = threads_first(); lane; lane = lane->next)
            sampler_thread_ends(lane);
        for (size_t i = 0; i < strangers.capacity; i++)
            disarm(strangers.slots[i].key ? (int)strangers.slots[i].value : 0);
        map_free(&strangers);
        if (!chain_restore(&chain) || is_taken)
            atomic_or(&store_process->flags, KPRF_PROCESS_SIGNAL_TAKEN);
    }
    lock_release();
}

void sampler_stop(void)
{
    stop(false);
}

void sampler_give_up_signal(void)
{
    stop(true);
}

void sampler_after_fork(bool is_running)
{
    bool was_on = is_on;

    is_on = false;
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
