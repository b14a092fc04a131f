/* Timers on a thread's CPU time. They fire on kernel ticks, as the thread returns to user mode. */
#ifndef KPRF_CPU_TIMER_H
#define KPRF_CPU_TIMER_H

#include "features/signals/actions.h"

/* No program can block or take it, so ticks reach every thread and every handler. */
#define CPU_TIMER_SIGNAL SIGNAL_OF_LIBC

/* A timer's id plus one, so that 0 is none. */
typedef int cpu_timer;

/* Sets what all timers do, and returns the length of a tick. Needs the write lock. */
uint64_t cpu_timer_configure(uint64_t period_ns);

cpu_timer cpu_timer_arm(pid_t tid);
/* For the calling thread, at an interval of its own, below a second. */
cpu_timer cpu_timer_arm_alarm(long ns);
void cpu_timer_disarm(cpu_timer timer);

/* The rest is for the signal handler. */
bool cpu_timer_has_sent(const siginfo_t *info);
/* False for a thread that runs on another's thread-local storage. */
bool cpu_timer_is_of_own_thread(void);

/* The periods that a signal stands for, and how many of them are yet to pass. */
struct periods {
    uint32_t all, ahead;
};

struct periods cpu_timer_periods(const siginfo_t *info);

/* In a forked child, which inherits no timer. */
void cpu_timer_forget(void);

#endif
