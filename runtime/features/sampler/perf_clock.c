#include "features/sampler/perf_clock.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/aside.h"
#include "base/clock.h"
#include "base/config.h"
#include "base/lock.h"

/* A signal can take 25 us in a virtual machine, and the program has to get on. */
#define SHORTEST_INTERVAL_NS 100000
/* At the default rate, a thread that has had this many signals goes on at half of it. */
#define SIGNALS_BEFORE_SLOWING 500
/* Each page counts as the user's locked memory, which the program may need itself. */
#define MAX_OPEN 64
/* An event costs its thread up to 5 us at each context switch. */
#define FREE_SWITCHES 500
#define CPU_NS_PER_SWITCH 250000
/* So much time without a sample was not all spent in the kernel: the signal was held up. */
#define MOST_TICKS_OWED 12

/* The calling thread's time as the kernel's ticks count it: in all, and in user mode. */
enum { TICKED_CLOCK = -4, TICKED_USER_CLOCK = -3 };

static struct {
    int signal;
    uint64_t period_ns, tick_ns;
    uint32_t open;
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
           syscall(SYS_fcntl, descriptor, F_SETSIG, events.signal) == 0 &&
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
    events.is_allowed = open_event(0).page != NULL;
}

void perf_clock_start(int signal, uint64_t period_ns, uint64_t tick_ns)
{
    events.signal = signal;
    events.period_ns = period_ns;
    events.tick_ns = tick_ns;
    events.is_on = period_ns < tick_ns;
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

static void open_clock(struct perf_clock *clock, uint32_t weight)
{
    const struct opening event = open_event(weight * events.period_ns);

    if (event.descriptor >= 0)
        clock->descriptor = event.descriptor + 1;
    clock->page = event.page;
    clock->weight = weight;
    clock->is_refused = !clock->page;
    events.open += clock->page != NULL;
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
    uint32_t prepaid = MIN(clock->prepaid, clock->weight);

    clock->signals++;
    clock->covered_ns += clock->weight * events.period_ns;
    clock->prepaid -= prepaid;
    return clock->weight - prepaid;
}

/* The kernel steps the page's sequence number twice whenever the thread gets a CPU. */
static bool switches_too_often(const struct perf_clock *clock, uint64_t now)
{
    lock_read();
    uint32_t switches = clock->page ? load_relaxed(&clock->page->lock) / 2 : 0;
    lock_release();
    return switches > FREE_SWITCHES + (now - clock->opened_ns) / CPU_NS_PER_SWITCH;
}

static uint32_t settle_kernel_time(struct perf_clock *clock, uint64_t now)
{
    bool is_in_kernel = read_ticked_times(clock);

    /* The event's clock also runs while a hypervisor has taken the CPU away. */
    clock->covered_ns = MIN(clock->covered_ns, now + events.tick_ns);
    uint64_t owed = now - MIN(now, clock->covered_ns);
    if (!is_in_kernel && owed < MOST_TICKS_OWED * events.tick_ns)
        return 0;
    clock->covered_ns += owed - owed % events.period_ns;
    return (uint32_t)MIN(owed / events.period_ns, UINT32_MAX);
}

/* The periods from one of the event's signals to the next, or 0 if there should be no event. */
static uint32_t wanted_weight(const struct perf_clock *clock, bool is_wanted)
{
    if (!is_wanted || clock->is_refused || !events.is_on || !events.is_allowed)
        return 0;
    if (events.period_ns == NS_PER_SECOND / CONFIG_DEFAULT_SAMPLE_HZ &&
        clock->signals >= SIGNALS_BEFORE_SLOWING)
        return 2;
    return (uint32_t)(ROUND_UP(SHORTEST_INTERVAL_NS, events.period_ns) / events.period_ns);
}

uint32_t perf_clock_on_tick(struct perf_clock *clock, uint32_t weight, bool is_wanted)
{
    bool is_open = load_relaxed(&clock->page);

    if (!is_wanted) {
        clock->is_refused = false;
        clock->signals = 0;
    }
    if (!is_open && (!wanted_weight(clock, is_wanted) || events.open >= MAX_OPEN))
        return weight;
    shield_raise();
    if (is_open) {
        uint64_t now = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        weight = settle_kernel_time(clock, now);
        clock->is_refused = !now || switches_too_often(clock, now);
    }
    if (!is_open || wanted_weight(clock, is_wanted) != clock->weight) {
        lock_write();
        perf_clock_close(clock);
        if (wanted_weight(clock, is_wanted) && events.open < MAX_OPEN)
            open_clock(clock, wanted_weight(clock, is_wanted));
        lock_release();
    }
    shield_lower();
    return weight;
}

void perf_clock_forget(void)
{
    events.open = 0;
}
