#include "features/sampler/sampler.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/config.h"
#include "base/lock.h"
#include "base/message.h"
#include "code/modules.h"
#include "features/sampler/cpu_timer.h"
#include "features/sampler/perf_clock.h"
#include "features/sampler/samples.h"
#include "features/signals/chain.h"
#include "features/signals/masks.h"
#include "process/process.h"
#include "threads/threads.h"

static void on_signal(int signal, siginfo_t *info, void *context);

extern HIDDEN struct feature sampler_feature;

static struct chain chain = {.signal = SAMPLER_SIGNAL, .handler = on_signal};
static bool is_on;
static uint64_t period_ns;
/* Timers, by thread id, of threads that were running at the start and that we have not met. */
static struct map strangers;

/* What sends one thread its signals. */
struct sources {
    cpu_timer timer;
    struct perf_clock clock;
    bool awaits_unblocking;
};

static struct sources *sources_of(struct thread *thread)
{
    return thread_state(thread, &sampler_feature);
}

static void thread_ends(struct thread *thread)
{
    struct sources *sources = sources_of(thread);

    cpu_timer_disarm(sources->timer);
    sources->timer = 0;
    sources->awaits_unblocking = false;
    perf_clock_close(&sources->clock);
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

static bool wants_perf_clock(const struct sources *sources)
{
    return sources->timer && threads_is_recording() && !chain_program_has_handler(&chain);
}

static uint32_t weight_of_tick(struct sources *sources, const siginfo_t *info)
{
    struct periods periods = cpu_timer_periods(info);

    if (!sources)
        return periods.all;
    if (!sources->clock.page)
        sources->clock.prepaid = periods.ahead;
    return perf_clock_on_tick(&sources->clock, periods.all, wants_perf_clock(sources));
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    struct sources *sources = threads_own() ? sources_of(threads_own()) : NULL;
    bool is_tick = cpu_timer_has_sent(info);

    (void)signal;
    if (!is_tick && !(sources && perf_clock_has_sent(&sources->clock, info))) {
        if (!chain_pass_on(&chain, info, context) && masks_hide_sampler() && sampler_is_on())
            hand_back(info, context);
    } else if (sampler_is_on()) {
        samples_record(context, is_tick ? weight_of_tick(sources, info)
                                        : perf_clock_on_signal(&sources->clock));
        FEATURES_TELL(tick, ());
    }
}

bool sampler_is_on(void)
{
    return load_relaxed(&is_on) && gate.value > GATE_SHUT;
}

/* Until it execs, a vfork child has our memory, but its own handlers and no timers. */
static bool is_on_here(void)
{
    return is_on && store_process->pid == getpid();
}

/* A sample that waited would take the place of the program's own signal. */
static void stop_while_blocked(void)
{
    atomic_or(&store_process->flags, KPRF_PROCESS_SIGNAL_BLOCKED);
    if (!threads_own() || !sources_of(threads_own())->timer)
        return;
    lock_write();
    if (is_on_here()) {
        thread_ends(threads_own());
        sources_of(threads_own())->awaits_unblocking = true;
    }
    lock_release();
}

bool sampler_needs_unblocked(void)
{
    if (!sampler_is_on())
        return false;
    if (!chain_program_has_handler(&chain))
        return true;
    stop_while_blocked();
    return false;
}

void sampler_unblocked(void)
{
    struct sources *sources = threads_own() ? sources_of(threads_own()) : NULL;

    if (!sampler_is_on() || !sources || !sources->awaits_unblocking)
        return;
    lock_write();
    if (is_on_here() && sources->awaits_unblocking) {
        sources->awaits_unblocking = false;
        sources->timer = cpu_timer_arm(threads_own()->record->tid);
    }
    lock_release();
}

bool sampler_share_signal(const struct sigaction *action, struct sigaction *old)
{
    if (config.mode != KPRF_MODE_LIGHT || !sampler_is_on())
        return false;
    struct sigaction wanted = action ? *action : (struct sigaction){0};
    lock_write();
    struct sigaction before = chain.previous;
    bool is_shared = is_on_here();
    if (is_shared && action)
        chain_replace(&chain, &wanted);
    lock_release();
    if (!is_shared)
        return false;
    if (old)
        *old = before;
    if (masks_spared() >> (SAMPLER_SIGNAL - 1) & 1 && !sampler_needs_unblocked())
        masks_reinstate(SAMPLER_SIGNAL);
    return true;
}

static void thread_begins(struct thread *thread)
{
    if (!is_on)
        return;
    uint64_t tid = (uint64_t)thread->record->tid;
    cpu_timer_disarm((cpu_timer)map_get(&strangers, tid));
    map_remove(&strangers, tid);
    sources_of(thread)->timer = cpu_timer_arm(thread->record->tid);
    masks_keep_open(SAMPLER_SIGNAL);
}

static cpu_timer arm_other(uint64_t tid)
{
    if (!masks_other_blocks(tid, SAMPLER_SIGNAL))
        return cpu_timer_arm((pid_t)tid);
    atomic_or(&store_process->flags, KPRF_PROCESS_SIGNAL_BLOCKED);
    return 0;
}

static void arm_stranger(uint64_t tid, void *unused)
{
    (void)unused;
    for (const struct thread *thread = threads_first(); thread; thread = thread->next)
        if ((uint64_t)thread->record->tid == tid)
            return;
    cpu_timer timer = arm_other(tid);
    if (timer && !map_put(&strangers, tid, (uint64_t)timer))
        cpu_timer_disarm(timer);
}

static void arm_all(void)
{
    uint64_t tick_ns = cpu_timer_configure(SAMPLER_SIGNAL, period_ns);

    perf_clock_start(SAMPLER_SIGNAL, period_ns, tick_ns);
    masks_keep_open(SAMPLER_SIGNAL);
    for (struct thread *thread = threads_first(); thread; thread = thread->next)
        if (thread->record->state != KPRF_THREAD_ENDED)
            sources_of(thread)->timer = arm_other((uint64_t)thread->record->tid);
    masks_each_thread(arm_stranger, NULL);
    /* So that a short run has more than its first tick or two. */
    struct sources *own = threads_own() ? sources_of(threads_own()) : NULL;
    if (own)
        perf_clock_on_tick(&own->clock, 0, wants_perf_clock(own));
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

static void stop(bool is_taken)
{
    if (!sampler_is_on())
        return;
    lock_write();
    if (is_on_here()) {
        is_on = false;
        perf_clock_stop();
        for (struct thread *thread = threads_first(); thread; thread = thread->next)
            thread_ends(thread);
        for (size_t i = 0; i < strangers.capacity; i++)
            cpu_timer_disarm(strangers.slots[i].key ? (cpu_timer)strangers.slots[i].value : 0);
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

static void after_fork(bool is_running)
{
    bool was_on = is_on;

    is_on = false;
    cpu_timer_forget();
    perf_clock_forget();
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

static void configure(void)
{
    if (config.mode == KPRF_MODE_LIGHT && config.sample_hz)
        perf_clock_prepare();
}

static void start_if_configured(void)
{
    if (config.sample_hz)
        sampler_start(0);
}

struct feature sampler_feature = {.configure = configure,
                                  .started = start_if_configured,
                                  .thread_begin = thread_begins,
                                  .thread_end = thread_ends,
                                  .reset = samples_reset,
                                  .forked = after_fork,
                                  .finish = sampler_stop,
                                  .thread_state_size = sizeof(struct sources)};
