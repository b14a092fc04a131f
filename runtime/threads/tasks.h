/* The process's threads as the kernel lists them, whether or not we have met them. */
#ifndef KPRF_TASKS_H
#define KPRF_TASKS_H

#include <time.h>

#include "base/arch.h"

/* 0 if that is not known. Needs the shield. */
size_t tasks_count(void);

/* These two need the write lock. The first is false if there is no list. */
bool tasks_each(void (*visit)(uint64_t tid, void *data), void *data);
/* Another thread's mask is not ours to change. False for the calling thread. */
bool tasks_other_blocks(uint64_t tid, int signal);

/* As pthread_getcpuclockid() gives it. */
INLINE clockid_t tasks_cpu_clock(pid_t tid)
{
    enum { OF_A_THREAD = 4, BY_THE_SCHEDULER = 2 };

    return (clockid_t)(~(uint32_t)tid << 3 | OF_A_THREAD | BY_THE_SCHEDULER);
}

#endif
