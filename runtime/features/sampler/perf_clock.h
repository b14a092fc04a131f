/* Samples a thread between the kernel's ticks, with perf's cpu-clock event.
 *
 * The event signals only from user mode, as a signal that arose in a system call would break it
 * off. The thread's CPU timer still ticks, and those ticks that land in the kernel stand for the
 * rest of its time. Each thread opens its own event at a tick, so an idle one has none. */
#ifndef KPRF_PERF_CLOCK_H
#define KPRF_PERF_CLOCK_H

#include "base/arch.h"

/* One thread's. All zeros is one that is closed. */
struct perf_clock {
    const struct perf_event_mmap_page *page; /* keeps the event alive, with no descriptor */
    int descriptor;                          /* that it had, plus one: its signals carry that */
    bool is_refused;
    uint32_t weight;             /* periods from one signal to the next */
    uint64_t signals;            /* since recording last started */
    uint32_t prepaid;            /* periods that were sampled before they had passed */
    uint64_t opened_ns;          /* these two are readings of the thread's CPU clock */
    uint64_t covered_ns;         /* samples stand for the time up to here */
    uint64_t user_ns, system_ns; /* as the kernel's ticks had counted them at the last one */
};

/* These four need the write lock. Once prepared, threads open events between a start and a stop, if
 * that is allowed and gives more samples. */
void perf_clock_prepare(void);
void perf_clock_start(int signal, uint64_t period_ns, uint64_t tick_ns);
void perf_clock_stop(void);
void perf_clock_close(struct perf_clock *clock);

/* The rest is for the thread itself, in the signal's handler or under the shield. */

bool perf_clock_has_sent(const struct perf_clock *clock, const siginfo_t *info);

/* These two return the periods that a signal stands for: one of the event's, and a tick that
 * would stand for `weight` without the event. The second also opens and closes the event. */
uint32_t perf_clock_on_signal(struct perf_clock *clock);
uint32_t perf_clock_on_tick(struct perf_clock *clock, uint32_t weight, bool is_wanted);

/* In a forked child, which inherits no event. */
void perf_clock_forget(void);

#endif
