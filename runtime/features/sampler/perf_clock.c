#include "features/sampler/perf_clock.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/aside.h"
#include "base/attached.h"
#include "base/clock.h"
#include "base/config.h"
#include "base/lock.h"
#include "features/signals/masks.h"

/* A signal can take 25 us in a virtual machine, and the program has to get on. */
#define SHORTEST_INTERVAL_NS 100000
/* At the default rate, a thread that has had this many signals goes on at half of it. */
#define SIGNALS_BEFORE_SLOWING 500
/* Each page counts as the user's locked memory, which the program may need itself. */
#define MAX_OPEN 64
#define SHARE_OF_LOCKED 16
/* An event costs its thread up to 5 us at each context switch. */
#define FREE_SWITCHES 500
#define CPU_NS_PER_SWITCH 250000
/* So much time without a sample was not all spent in the kernel: the signal was held up. */
#define MOST_TICKS_OWED 12
/* A thread is brief if it ends within so many ticks. Events for such threads cost them 1 in 32. */
#define BRIEF_TICKS 2
#define BIRTH_COST_NS INT64_C(120000)
#define BIRTHS_SHARE 32
#define MOST_BIRTHS_SAVED 16

/* The calling thread's time as the kernel's ticks count it: in all, and in user mode. */
enum { TICKED_CLOCK = -4, TICKED_USER_CLOCK = -3 };

static struct {
    uint64_t period_ns, tick_ns;
    uint32_t open, most_open;
    int64_t births_ns; /* what may be spent on events for new threads */
    bool is_on, is_allowed;
} events;

struct opening {
    pid_t tid;
    uint64_t interval_ns; /* 0 for an idle event */
    int descriptor;       /* closed again, but its signals carry the number */
    void *page;
};

static bool direct_signals(int descriptor, pid_t tid)
{
    const struct f_owner_ex owner = {F_OWNER_TID, tid};

    return syscall(SYS_fcntl, descriptor, F_SETOWN_EX, &owner) == 0 &&
           syscall(SYS_fcntl, descriptor, F_SETSIG, PERF_CLOCK_SIGNAL) == 0 &&
           syscall(SYS_fcntl, descriptor, F_SETFL, O_ASYNC) == 0;
}

static int map_event(void *data)
{
    struct opening *event = data;
    struct perf_event_attr attributes = {.size = PERF_ATTR_SIZE_VER0,
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .sample_period = event->interval_ns,
                                         .disabled = !event->interval_ns,
                                         .exclude_kernel = 1};
    int file =
        (int)syscall(SYS_perf_event_open, &attributes, event->tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

    if (file < 0)
        return errno;
    if (!event->interval_ns || direct_signals(file, event->tid)) {
        void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, file, 0);
        event->page = page == MAP_FAILED ? NULL : page;
    }
    event->descriptor = file;
    close(file);
    return 0;
}

/* For the calling thread. A filter may kill for a call that it does not expect, as systemd's do for
 * this one. */
static struct opening open_event(uint64_t interval_ns)
{
    struct opening event = {(pid_t)syscall(SYS_gettid), interval_ns, -1, NULL};

    if (syscall(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0, 0) == 0)
        aside_try(map_event, &event);
    return event;
}

/* The first event on a machine takes some 10 ms to open. This idle one is kept, so that no thread
 * meets that delay while it is being measured. */
void perf_clock_prepare(void)
{
    events.is_allowed = !attached.is_late && open_event(0).page != NULL;
}

bool perf_clock_is_of_use(uint64_t period_ns, uint64_t tick_ns)
{
    return events.is_allowed && period_ns < tick_ns;
}

void perf_clock_start(uint64_t period_ns, uint64_t tick_ns)
{
    struct rlimit locked = {0};

    getrlimit(RLIMIT_MEMLOCK, &locked);
    events.most_open =
        (uint32_t)MIN(MAX(locked.rlim_cur / SHARE_OF_LOCKED / (size_t)getpagesize(), 1), MAX_OPEN);
    events.period_ns = period_ns;
    events.tick_ns = tick_ns;
    events.is_on = true;
}

bool perf_clock_is_on(void)
{
    return load_relaxed(&events.is_on);
}

void perf_clock_stop(void)
{
    events.is_on = false;
}

/* Whether the tick that has just come found the thread in the kernel. */
static bool read_ticked_times(struct perf_clock *clock)
{
    uint64_t all = clock_ns(TICKED_CLOCK), user = clock_ns(TICKED_USER_CLOCK);
    uint64_t system = MAX(all - MIN(all, user), clock->system_ns);
    bool is_in_kernel = system - clock->system_ns > user - clock->user_ns;

    clock->user_ns = user;
    clock->system_ns = system;
    return is_in_kernel;
}

/* Opening may wait for a CPU, so it is done outside the lock. */
static void open_clock(struct perf_clock *clock, uint64_t interval_ns)
{
    const struct opening event = open_event(interval_ns);

    lock_write();
    if (event.descriptor >= 0)
        clock->descriptor = event.descriptor + 1;
    clock->page = event.page;
    clock->interval_ns = interval_ns;
    clock->is_refused = !clock->page;
    events.open += clock->page != NULL;
    if (!events.is_on || events.open > events.most_open)
        perf_clock_close(clock);
    lock_release();
    clock->opened_ns = clock->covered_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    read_ticked_times(clock);
}

void perf_clock_close(struct perf_clock *clock)
{
    if (!clock->page)
        return;
    munmap((void *)clock->page, (size_t)getpagesize());
    clock->page = NULL;
    events.open--;
}

bool perf_clock_has_sent(const struct perf_clock *clock, const siginfo_t *info)
{
    return info->si_code == POLL_IN && clock->descriptor == info->si_fd + 1;
}

uint32_t perf_clock_on_signal(struct perf_clock *clock)
{
    clock->signals++;
    clock->covered_ns += clock->interval_ns;
    clock->unsampled_ns += (int64_t)clock->interval_ns;
    uint64_t periods = (uint64_t)MAX(clock->unsampled_ns, 0) / events.period_ns;
    clock->unsampled_ns -= (int64_t)(periods * events.period_ns);
    return (uint32_t)periods;
}

/* The kernel steps the page's sequence number twice whenever the thread gets a CPU. */
static bool switches_too_often(const struct perf_clock *clock, uint64_t now)
{
    lock_read();
    uint32_t switches = clock->page ? load_relaxed(&clock->page->lock) / 2 : 0;
    lock_release();
    return switches > FREE_SWITCHES + (now - clock->opened_ns) / CPU_NS_PER_SWITCH;
}

static uint32_t settle_kernel_time(struct perf_clock *clock, uint64_t now, bool is_held_up)
{
    bool is_in_kernel = read_ticked_times(clock);

    /* The event's clock also runs while a hypervisor has taken the CPU away. */
    clock->covered_ns = MIN(clock->covered_ns, now + events.tick_ns);
    uint64_t owed = now - MIN(now, clock->covered_ns);
    if (!is_in_kernel && !is_held_up && owed < MOST_TICKS_OWED * events.tick_ns)
        return 0;
    clock->covered_ns += owed - owed % events.period_ns;
    return (uint32_t)MIN(owed / events.period_ns, UINT32_MAX);
}

/* From one of the event's signals to the next, or 0 if there should be no event. */
static uint64_t wanted_interval(const struct perf_clock *clock, bool is_wanted)
{
    if (!is_wanted || clock->is_refused || !perf_clock_is_on())
        return 0;
    if (events.period_ns == NS_PER_SECOND / CONFIG_DEFAULT_SAMPLE_HZ &&
        clock->signals >= SIGNALS_BEFORE_SLOWING)
        return 2 * events.period_ns;
    return ROUND_UP(SHORTEST_INTERVAL_NS, events.period_ns);
}

static bool has_room(void)
{
    return load_relaxed(&events.open) < events.most_open;
}

/* The program could meet a signal of ours that has been left pending. */
static void take_back_signal(const struct perf_clock *clock)
{
    const uint64_t set = SIGNAL_BIT(PERF_CLOCK_SIGNAL);
    siginfo_t info;

    if (syscall(SYS_rt_sigtimedwait, &set, &info, &(struct timespec){0}, sizeof set) > 0 &&
        !perf_clock_has_sent(clock, &info))
        syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), PERF_CLOCK_SIGNAL, &info);
}

uint32_t perf_clock_on_tick(struct perf_clock *clock, struct periods tick, bool is_wanted,
                            bool is_held_up)
{
    bool is_open = load_relaxed(&clock->page), is_young = false;
    uint32_t weight = tick.all;

    if (!is_wanted) {
        clock->is_refused = false;
        clock->signals = 0;
    }
    is_wanted &= !is_held_up;
    if (!is_open && (!wanted_interval(clock, is_wanted) || !has_room()))
        return weight;
    shield_raise();
    if (is_open) {
        uint64_t now = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        weight = settle_kernel_time(clock, now, is_held_up);
        clock->is_refused = !now || switches_too_often(clock, now);
        is_young = now < BRIEF_TICKS * events.tick_ns;
    } else {
        clock->unsampled_ns = -(int64_t)(tick.ahead * events.period_ns);
    }
    uint64_t interval_ns = wanted_interval(clock, is_wanted);
    if (is_open && (!interval_ns || (interval_ns != clock->interval_ns && !is_young))) {
        lock_write();
        perf_clock_close(clock);
        lock_release();
        if (is_held_up)
            take_back_signal(clock);
    }
    if (interval_ns && !clock->page && has_room())
        open_clock(clock, interval_ns);
    shield_lower();
    return weight;
}

/* Each new thread's signals would come at the same ages. So they come more often, at an interval of
 * its own, and some of them are samples. */
void perf_clock_on_birth(struct perf_clock *clock, bool has_ticks)
{
    uint64_t interval_ns = wanted_interval(clock, true), chance = scatter(clock_now()) >> 24;

    if (!interval_ns || clock->page || !has_room() ||
        (has_ticks && load_relaxed(&events.births_ns) < BIRTH_COST_NS))
        return;
    if (has_ticks) {
        atomic_add(&events.births_ns, -BIRTH_COST_NS);
        interval_ns = MAX(interval_ns / 8 + chance % (interval_ns / 4), SHORTEST_INTERVAL_NS);
    }
    clock->unsampled_ns = (int64_t)((scatter(chance) >> 24) % events.period_ns);
    shield_raise();
    open_clock(clock, interval_ns);
    shield_lower();
}

void perf_clock_note_end(void)
{
    uint64_t ran_ns = events.is_on ? clock_ns(CLOCK_THREAD_CPUTIME_ID) : 0;

    if (ran_ns < BRIEF_TICKS * events.tick_ns &&
        events.births_ns < MOST_BIRTHS_SAVED * BIRTH_COST_NS)
        atomic_add(&events.births_ns, (int64_t)ran_ns / BIRTHS_SHARE);
}

void perf_clock_forget(void)
{
    events.open = 0;
}
