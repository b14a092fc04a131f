#include "features/sampler/sampler.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/attached.h"
#include "base/clock.h"
#include "base/config.h"
#include "base/lock.h"
#include "base/message.h"
#include "code/modules.h"
#include "features/sampler/cpu_timer.h"
#include "features/sampler/perf_clock.h"
#include "features/sampler/roster.h"
#include "features/sampler/samples.h"
#include "features/signals/actions.h"
#include "features/signals/masks.h"
#include "features/signals/signal_stacks.h"
#include "process/brief.h"
#include "process/process.h"
#include "threads/threads.h"

#define UPKEEPS_PER_SECOND 20
#define UPKEEP_SHARE 200

extern HIDDEN struct feature sampler_feature;

static bool is_on;
static uint64_t period_ns, next_upkeep;
static cpu_timer alarm_clock; /* of a brief process */
static THREAD_LOCAL uintptr_t interrupted_pc;

/* A thread's part. */
struct sampled {
    struct perf_clock clock;
    void *signal_stack;
    bool is_barred, has_ended;
};

static bool takes_tick(siginfo_t *info, ucontext_t *context);
static bool takes_event(siginfo_t *info, ucontext_t *context);
static void retire_events(void);

static const struct borrower ticks = {CPU_TIMER_SIGNAL, takes_tick, NULL};
static const struct borrower events = {PERF_CLOCK_SIGNAL, takes_event, retire_events};

static struct sampled *state_of(struct thread *thread)
{
    return thread ? thread_state(thread, &sampler_feature) : NULL;
}

bool sampler_is_on(void)
{
    return load_relaxed(&is_on) && gate_is_open();
}

/* Until it execs, a vfork child has our memory, but its own handlers and no timers. */
static bool is_on_here(void)
{
    return is_on && process_is_own();
}

/* Needs the write lock. */
static void retire_events(void)
{
    perf_clock_stop();
    for (struct thread *thread = threads_first(); thread; thread = thread->next)
        perf_clock_close(&state_of(thread)->clock);
}

/* A thread that only believes the signal to be blocked still needs our handler, to put it off. */
void sampler_use_ticks_only(void)
{
    lock_write();
    if (perf_clock_is_on() && process_is_own()) {
        retire_events();
        masks_want_open(PERF_CLOCK_SIGNAL, false);
        if (!masks_may_hide(PERF_CLOCK_SIGNAL))
            actions_give_back(PERF_CLOCK_SIGNAL);
    }
    lock_release();
}

/* The first pthread_cancel puts glibc's handler in the place of ours. It ignores our ticks. Needs
 * the write lock. */
static void keep_signals(void)
{
    if (!actions_is_ours(CPU_TIMER_SIGNAL))
        actions_borrow(&ticks);
}

static void keep_up(void)
{
    uint64_t now = clock_now();

    if (now < load_relaxed(&next_upkeep) || !sampler_is_on())
        return;
    lock_write();
    if (now >= next_upkeep && is_on) {
        keep_signals();
        if (perf_clock_is_on() && !actions_is_ours(PERF_CLOCK_SIGNAL))
            retire_events();
        roster_review();
        next_upkeep = now + MAX(store_process->ticks_per_second / UPKEEPS_PER_SECOND,
                                (clock_now() - now) * UPKEEP_SHARE);
    }
    lock_release();
}

static void sample(ucontext_t *context, uint32_t weight)
{
    interrupted_pc = arch_registers(context).pc;
    /* First, as one may close a frame that the sample must not land under. */
    FEATURES_TELL(tick, ());
    samples_record(context, weight);
    keep_up();
}

uintptr_t sampler_interrupted_pc(void)
{
    return interrupted_pc;
}

static bool is_sampled(const struct sampled *own)
{
    return threads_is_recording() && !own->is_barred && !own->has_ended;
}

static bool takes_tick(siginfo_t *info, ucontext_t *context)
{
    if (!cpu_timer_has_sent(info))
        return false;
    bool was_on = sampler_is_on();
    if (brief_is_asleep && brief_may_wake_at(arch_registers(context).pc))
        process_start();
    if (!was_on)
        return true;
    struct periods periods = cpu_timer_periods(info);
    if (!threads_own() && cpu_timer_is_of_own_thread())
        threads_register();
    struct sampled *own = state_of(threads_own());
    if (own && !own->signal_stack && !attached.is_late && is_sampled(own)) {
        lock_write();
        own->signal_stack = signal_stacks_provide();
        lock_release();
    }
    signal_stacks_keep(context);
    bool is_held_up = MASK_OF(&context->uc_sigmask) & SIGNAL_BIT(PERF_CLOCK_SIGNAL);
    sample(context, own ? perf_clock_on_tick(&own->clock, periods, is_sampled(own), is_held_up)
                        : periods.all);
    return true;
}

static bool takes_event(siginfo_t *info, ucontext_t *context)
{
    struct sampled *own = gate_is_open() ? state_of(threads_own()) : NULL;

    if (!own || !perf_clock_has_sent(&own->clock, info)) {
        if (perf_clock_is_on())
            sampler_use_ticks_only();
        return false;
    }
    uint32_t weight = sampler_is_on() ? perf_clock_on_signal(&own->clock) : 0;
    if (weight)
        sample(context, weight);
    return true;
}

static void thread_begins(struct thread *thread)
{
    if (!is_on)
        return;
    state_of(thread)->signal_stack = signal_stacks_provide();
    roster_add(thread->record->tid);
}

static void thread_ends(struct thread *thread)
{
    struct sampled *state = state_of(thread);

    if (is_on && !state->has_ended) {
        roster_remove(thread->record->tid);
        keep_signals();
    }
    if (is_on && !state->has_ended && thread == threads_own())
        perf_clock_note_end();
    state->has_ended = true;
    perf_clock_close(&state->clock);
    if (state->signal_stack && signal_stacks_release(state->signal_stack))
        state->signal_stack = NULL;
}

void sampler_meet_thread(void)
{
    struct sampled *own = gate_is_open() && threads_register() ? state_of(threads_own()) : NULL;

    if (own && sampler_is_on() && is_sampled(own))
        perf_clock_on_birth(&own->clock, roster_has_timer(threads_own()->record->tid));
}

bool sampler_make_room(void)
{
    if (!sampler_is_on())
        return false;
    lock_write();
    bool has_made_room = is_on_here() && roster_make_room();
    lock_release();
    return has_made_room;
}

void sampler_bar_thread(bool is_barred)
{
    if (!sampler_is_on() || !process_is_own() || !threads_register())
        return;
    if (is_barred)
        sampler_use_ticks_only();
    lock_write();
    state_of(threads_own())->is_barred = is_barred;
    if (is_on)
        roster_bar(threads_own()->record->tid, is_barred);
    lock_release();
}

/* Other threads get their signal stacks at their first tick. */
static void arm_all(bool may_use_events)
{
    uint64_t tick_ns = cpu_timer_configure(period_ns);
    struct sampled *own = state_of(threads_own());

    if (may_use_events && perf_clock_is_of_use(period_ns, tick_ns) && actions_borrow(&events))
        perf_clock_start(period_ns, tick_ns);
    masks_open_later();
    if (own)
        own->signal_stack = signal_stacks_provide();
    roster_start();
    for (struct thread *thread = threads_first(); thread; thread = thread->next) {
        if (!state_of(thread)->has_ended)
            roster_bar(thread->record->tid, state_of(thread)->is_barred);
    }
    roster_review();
    /* So that a short run has more than its first tick or two. */
    if (own)
        perf_clock_on_tick(&own->clock, (struct periods){0}, is_sampled(own), false);
}

static int start_locked(uint64_t period, bool may_use_events)
{
    if (is_on && period == period_ns)
        return 0;
    int error = is_on ? message_fail(EBUSY, "the sampler is running at another rate")
                      : samples_prepare(period);
    if (error)
        return error;
    if (!actions_borrow(&ticks))
        return message_fail(EPERM, "the system does not let this process handle signals");
    period_ns = period;
    is_on = true;
    arm_all(may_use_events);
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
    /* We would not learn that the program has come to use the events' signal. */
    bool may_use_events = actions_are_seen();
    if (!process_is_fork())
        modules_list_all();
    threads_register();
    lock_write();
    error = start_locked(NS_PER_SECOND / (rate ? rate : CONFIG_DEFAULT_SAMPLE_HZ), may_use_events);
    lock_release();
    return error;
}

/* The ticks' handler stays, as a tick may be on its way, and no program can see it. */
void sampler_stop(void)
{
    if (!load_relaxed(&is_on) || !gate.value)
        return;
    lock_write();
    if (is_on_here()) {
        is_on = false;
        retire_events();
        roster_stop();
        actions_give_back(PERF_CLOCK_SIGNAL);
        if (gate_is_open() && !actions_is_ours(CPU_TIMER_SIGNAL))
            atomic_or(&store_process->flags, KPRF_PROCESS_SIGNAL_TAKEN);
    }
    lock_release();
    if (!load_relaxed(&is_on))
        masks_close(PERF_CLOCK_SIGNAL);
}

static void after_fork(bool is_running)
{
    bool was_on = is_on;

    is_on = false;
    cpu_timer_forget();
    perf_clock_forget();
    roster_forget();
    samples_forget();
    lock_write();
    signal_stacks_forget();
    is_on = was_on && is_running && samples_prepare(period_ns) == 0;
    /* A fork copies the handlers before the memory, and another thread may have started us between
     * the two. A tick without its handler would kill. */
    if (is_on) {
        actions_borrow(&ticks);
    } else {
        perf_clock_stop();
        actions_give_back(PERF_CLOCK_SIGNAL);
    }
    lock_release();
    if (is_on)
        threads_register();
}

static void configure(void)
{
    if (config.mode == KPRF_MODE_LIGHT && config.sample_hz)
        perf_clock_prepare();
}

static void doze(bool is_asleep)
{
    lock_write();
    if (!is_asleep) {
        cpu_timer_disarm(alarm_clock);
    } else if (actions_borrow(&ticks)) {
        signal_stacks_provide();
        alarm_clock = cpu_timer_arm_alarm(BRIEF_CPU_NS);
    }
    lock_release();
}

static void start_if_configured(void)
{
    if (config.sample_hz)
        sampler_start(0);
}

struct feature sampler_feature = {.configure = configure,
                                  .doze = doze,
                                  .started = start_if_configured,
                                  .thread_begin = thread_begins,
                                  .thread_end = thread_ends,
                                  .reset = samples_reset,
                                  .forked = after_fork,
                                  .finish = sampler_stop,
                                  .leave = sampler_stop,
                                  .thread_state_size = sizeof(struct sampled)};
