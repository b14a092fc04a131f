/* Samples a thread between the kernel's ticks, with perf's cpu-clock event.
 *
 * The event signals only from user mode, as a signal that arose in a system call would break it
 * off. The thread's CPU timer still ticks, and those ticks that land in the kernel stand for the
 * rest of its time. Each thread opens its own event at a tick, so an idle one has none. A brief
 * thread may never meet a tick, so once a program has had some, new threads open theirs at once. */
#ifndef KPRF_PERF_CLOCK_H
#define KPRF_PERF_CLOCK_H

#include "features/sampler/cpu_timer.h"

/* Ignored by default, and seldom used. With a real-time signal, as the ticks have, the kernel would
 * send SIGIO when the queue is full, and that kills. */
#define PERF_CLOCK_SIGNAL SIGURG

/* One thread's. All zeros is one that is closed. */
struct perf_clock {
    const struct perf_event_mmap_page *page; /* keeps the event alive, with no descriptor */
    int descriptor;                          /* that it had, plus one: its signals carry that */
    bool is_refused;
    uint64_t interval_ns;        /* from one signal to the next */
    uint64_t signals;            /* since recording last started */
    int64_t unsampled_ns;        /* of the signals so far; negative if a tick has sampled ahead */
    uint64_t opened_ns;          /* these two are readings of the thread's CPU clock */
    uint64_t covered_ns;         /* signals stand for the time up to here */
    uint64_t user_ns, system_ns; /* as the kernel's ticks had counted them at the last one */
};

/* These need the write lock. Once prepared, threads open events between a start and a stop. */
void perf_clock_prepare(void);
/* Whether events are allowed, and give more samples than ticks do. */
bool perf_clock_is_of_use(uint64_t period_ns, uint64_t tick_ns);
void perf_clock_start(uint64_t period_ns, uint64_t tick_ns);
void perf_clock_stop(void);
void perf_clock_close(struct perf_clock *clock);
/* The calling thread is ending. */
void perf_clock_note_end(void);

/* The rest is for the thread itself, also in a signal handler. */

bool perf_clock_is_on(void);
bool perf_clock_has_sent(const struct perf_clock *clock, const siginfo_t *info);
void perf_clock_on_birth(struct perf_clock *clock, bool has_ticks);

/* These two return the periods that a signal stands for. The second also opens and closes the
 * event. That `is_held_up` while the thread blocks its signal in a way that we did not see. */
uint32_t perf_clock_on_signal(struct perf_clock *clock);
uint32_t perf_clock_on_tick(struct perf_clock *clock, struct periods tick, bool is_wanted,
                            bool is_held_up);

/* In a forked child, which inherits no event. */
void perf_clock_forget(void);

#endif
