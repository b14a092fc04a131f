/* What threads waited for, and where their lives went. */
#ifndef KPRF_FORMAT_WAITS_H
#define KPRF_FORMAT_WAITS_H

#include "kprf_format.h"

#define KPRF_SECTION_WAIT_SUMMARY KPRF_SECTIONS_WAITS /* one record, if KPRF_WAITS was set */
#define KPRF_SECTION_WAITS (KPRF_SECTIONS_WAITS + 1)
#define KPRF_SECTION_LIVES (KPRF_SECTIONS_WAITS + 2)

enum kprf_wait_summary_flag {
    KPRF_WAITS_STATIC = 1 << 0,  /* a static program, whose waits cannot be seen */
    KPRF_WAITS_UNBOUND = 1 << 1, /* some calls could not be redirected, and are missing */
};

struct kprf_wait_summary {
    uint32_t flags; /* enum kprf_wait_summary_flag */
    uint32_t reserved;
};

enum kprf_wait_kind {
    KPRF_WAIT_LOCK = 1,      /* a mutex or rwlock that was not free */
    KPRF_WAIT_CONDITION = 2, /* a condition variable, semaphore, barrier or futex */
    KPRF_WAIT_JOIN = 3,      /* for a thread or a child */
    KPRF_WAIT_SLEEP = 4,     /* for a time or a signal */
    KPRF_WAIT_POLL = 5,
    KPRF_WAIT_IO = 6,
};

enum kprf_wait_flag {
    KPRF_WAIT_OTHERS = 1 << 0, /* all objects past the most that one context tells apart */
};

struct kprf_wait_caller {
    uint64_t address; /* at run time, the start of the function that made the call; 0 for none */
    kprf_ref module;  /* 0 if it lies in none */
    kprf_ref context;
};

/* Who held a lock when it last changed hands while somebody was waiting. Of the records with the
 * same object, that with the latest `tick` is right. */
struct kprf_hold {
    struct kprf_wait_caller holder; /* its address lies anywhere in the function */
    int32_t tid;                    /* 0 if it is free, or its holder is unknown */
    uint32_t reserved;
    uint64_t tick; /* 0 if nothing was noted here */
};

/* The waits of one context, from one call site, on one object, behind one holder. The context's
 * function is the libc call. Its time beyond that of its records belongs to the unfinished. */
struct kprf_wait {
    struct kprf_wait_caller waiter; /* with the wait's own context */
    struct kprf_wait_caller holder; /* with the context that was innermost as it took the lock */
    uint64_t object;                /* the run-time address of a lock or the like; or 0 */
    kprf_ref object_module;
    kprf_ref name;       /* what a descriptor named; or 0 */
    uint16_t kind;       /* enum kprf_wait_kind */
    uint16_t flags;      /* enum kprf_wait_flag */
    uint32_t unfinished; /* still open, or left by a jump or a cancellation */
    uint64_t count;      /* counted on entry */
    uint64_t ticks, max_ticks;
    uint64_t writer_state;
    struct kprf_hold present;
    uint64_t padding; /* fills two cache lines, so that threads share none */
};

/* The kernel's account of a thread. The rest of `elapsed_ns` it was blocked. */
struct kprf_life_times {
    uint64_t elapsed_ns, running_ns;
    uint64_t preempted_ns; /* ready to run, and given no CPU by the kernel or a hypervisor */
};

enum kprf_life_flag {
    KPRF_LIFE_NO_RUNNING = 1 << 0, /* a reading failed, so the sum is unknown */
    KPRF_LIFE_NO_PREEMPTED = 1 << 1,
    /* The sampler has moved the mark at each tick, so the thread has hardly run since. */
    KPRF_LIFE_FOLLOWED = 1 << 2,
};

/* At most one for each thread record. */
struct kprf_life {
    kprf_ref thread;
    uint32_t flags;             /* enum kprf_life_flag */
    struct kprf_life_times sum; /* while it was recorded, up to the mark */
    /* CLOCK_MONOTONIC, and the first two fields of /proc/PID/task/TID/schedstat, when the sum was
     * last brought up to date. All 0 once the thread has ended, and while recording is stopped. */
    struct kprf_life_times mark;
    /* Files of 0.1.0 end here. */
    uint64_t start; /* the run-time address of the function that it began in; 0 if unknown */
};

#endif
