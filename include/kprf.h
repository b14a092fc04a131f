/* kprf's interface for C and C++. A program needs none of it to be profiled. See kprf(3).
 *
 * Any thread may call any function. None changes errno. Those that return int give 0 or
 * an errno value, and then kprf_last_error() names the cause. A null handle is accepted
 * everywhere and does nothing. With -DKPRF_DISABLE, every call compiles to nothing. */
#ifndef KPRF_H
#define KPRF_H

#include <stddef.h>
#include <stdint.h>

/* Leaves a function out of the profile at compile time. Its time goes to its caller. */
#define KPRF_NO_INSTRUMENT __attribute__((no_instrument_function))

#define KPRF_INLINE_ static __inline__ __attribute__((always_inline, unused)) KPRF_NO_INSTRUMENT
#pragma GCC diagnostic push
#ifdef KPRF_DISABLE
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define KPRF_API KPRF_INLINE_
#define KPRF_OR(result) \
    {                   \
        return result;  \
    }                   \
    struct kprf_stat
#else
#define KPRF_API __attribute__((visibility("default")))
#define KPRF_OR(result)
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Why this thread's latest failed call failed. The text never changes or goes away. */
KPRF_API const char *kprf_last_error(void) KPRF_OR("");

/* The profile */

/* Creates the profile now, rather than at the first instrumented call. */
KPRF_API int kprf_initialize(void) KPRF_OR(0);
/* Finishes the profile and records no more. It is final, and may be called twice. */
KPRF_API void kprf_terminate(void) KPRF_OR();
/* Start and stop recording in all threads. Call paths stay whole; a restart accumulates. */
KPRF_API void kprf_start(void) KPRF_OR();
KPRF_API void kprf_stop(void) KPRF_OR();
/* Forgets what was recorded, statistics apart. Open calls stay open and start from zero. */
KPRF_API void kprf_reset(void) KPRF_OR();
/* Writes a snapshot to `path` while all threads run on. */
KPRF_API int kprf_dump(const char *path) KPRF_OR(0);

/* The calling thread */

/* Names it in reports. 63 bytes are kept. */
KPRF_API void kprf_thread_name(const char *name) KPRF_OR();
/* Closes its open calls and records no more of it. */
KPRF_API void kprf_thread_end(void) KPRF_OR();
/* Between these, nothing of it is recorded and its time counts as sleep. Pairs may nest. */
KPRF_API void kprf_thread_suspend(void) KPRF_OR();
KPRF_API void kprf_thread_resume(void) KPRF_OR();

/* A region shows as a call of `name`, which is copied. It ends at kprf_region_end(), or with
 * the instrumented function that began it. */
KPRF_API void kprf_region_begin(const char *name) KPRF_OR();
KPRF_API void kprf_region_end(void) KPRF_OR();

/* Names the innermost timed call or region among slow calls and on the timeline. 127 bytes are
 * copied, and NULL takes the name away. Signal handlers may call it. */
KPRF_API void kprf_label(const char *text) KPRF_OR();

KPRF_INLINE_ void kprf_region_cleanup_(const char *unused)
{
    (void)unused;
    kprf_region_end();
}

/* A region from here to the end of the enclosing block. */
#define KPRF_REGION(name) KPRF_REGION_AT_(name, __LINE__)
#define KPRF_REGION_AT_(name, line) KPRF_REGION_NAMED_(name, line)
#define KPRF_REGION_NAMED_(name, line)                                               \
    __attribute__((cleanup(kprf_region_cleanup_), unused)) char kprf_region_##line = \
        (kprf_region_begin(name), '\0')

/* The CPU sampler */

/* Samples every thread `hz` times a CPU second; 0 means KPRF_SAMPLE_HZ, or else 1000.
 * Another rate than that of the samples so far needs kprf_sampler_reset() first. */
KPRF_API int kprf_sampler_start(unsigned hz) KPRF_OR(0);
KPRF_API void kprf_sampler_stop(void) KPRF_OR();
KPRF_API void kprf_sampler_reset(void) KPRF_OR();

/* Performance counters for a stretch of code. A set counts the thread that opened it. */

enum kprf_counter {
    KPRF_CYCLES = 1 << 0,
    KPRF_INSTRUCTIONS = 1 << 1,
    KPRF_CACHE_REFERENCES = 1 << 2,
    KPRF_CACHE_MISSES = 1 << 3,
    KPRF_BRANCH_INSTRUCTIONS = 1 << 4,
    KPRF_BRANCH_MISSES = 1 << 5,
    KPRF_BUS_CYCLES = 1 << 6,
    KPRF_PAGE_FAULTS = 1 << 7,
    KPRF_MAJOR_FAULTS = 1 << 8,
    KPRF_CONTEXT_SWITCHES = 1 << 9,
    KPRF_CPU_MIGRATIONS = 1 << 10
};
#define KPRF_ALL_COUNTERS 0x7ffu

typedef struct kprf_counters kprf_counters;

struct kprf_reading {
    uint64_t value;
    int estimated; /* nonzero if the event was multiplexed and `value` is scaled */
};

/* The events that can be measured here, as a mask; 0 if none can. */
KPRF_API unsigned kprf_counters_available(void) KPRF_OR(0);
/* Opens a mask of events as one group, stopped. NULL only for want of memory. */
KPRF_API kprf_counters *kprf_counters_open(unsigned events) KPRF_OR(NULL);
KPRF_API unsigned kprf_counters_granted(const kprf_counters *set) KPRF_OR(0);
/* Totals accumulate over all stretches from a start to a stop. */
KPRF_API void kprf_counters_start(kprf_counters *set) KPRF_OR();
KPRF_API void kprf_counters_stop(kprf_counters *set) KPRF_OR();
/* Fails, leaving `reading` alone, for an event that was not granted. */
KPRF_API int kprf_counters_read(kprf_counters *set, enum kprf_counter event,
                                struct kprf_reading *reading) KPRF_OR(-1);
KPRF_API void kprf_counters_reset(kprf_counters *set) KPRF_OR();
KPRF_API void kprf_counters_close(kprf_counters *set) KPRF_OR();
/* As `perf list` spells it. */
KPRF_API const char *kprf_counter_name(enum kprf_counter event) KPRF_OR("");

/* Allocations */

/* Start and stop recording new blocks, of all kinds. Releases are always followed. */
KPRF_API void kprf_alloc_start(void) KPRF_OR();
KPRF_API void kprf_alloc_stop(void) KPRF_OR();
/* For pools and arenas. Each `pool` name is a kind of allocation of its own. */
KPRF_API void kprf_alloc_record(const char *pool, const void *block, size_t size) KPRF_OR();
KPRF_API void kprf_alloc_release(const char *pool, const void *block) KPRF_OR();

/* A trap puts a breakpoint on an empty function that some code calls for each allocation.
 * It records argument number `size_argument` (1 to 6) as a size and returns to the caller.
 * These give NULL on failure; see kprf_last_error(). */
typedef struct kprf_trap kprf_trap;

/* `symbol` is a function's name in a symbol table, or a prefix of just one. */
KPRF_API kprf_trap *kprf_trap_symbol(const char *symbol, unsigned size_argument) KPRF_OR(NULL);
/* `kind` names the allocations in reports; NULL means the function's name. */
KPRF_API kprf_trap *kprf_trap_address(uintptr_t function, unsigned size_argument, const char *kind)
    KPRF_OR(NULL);
KPRF_API void kprf_trap_disarm(kprf_trap *trap) KPRF_OR();

/* Live statistics */

enum kprf_stat_kind { KPRF_COUNTER = 1, KPRF_GAUGE = 2, KPRF_BYTES = 3, KPRF_NANOSECONDS = 4 };

typedef struct kprf_stat kprf_stat;

struct kprf_stat_info {
    uint32_t id;
    enum kprf_stat_kind kind;
    int64_t value;
    char name[128];
};

/* The same name gives the same handle, for the life of the process. NULL on failure. */
KPRF_API kprf_stat *kprf_stat_open(const char *name, enum kprf_stat_kind kind) KPRF_OR(NULL);
/* These three take no lock, and a signal handler may call them. */
KPRF_API void kprf_stat_add(kprf_stat *stat, int64_t amount) KPRF_OR();
KPRF_API void kprf_stat_set(kprf_stat *stat, int64_t value) KPRF_OR();
KPRF_API int64_t kprf_stat_get(const kprf_stat *stat) KPRF_OR(0);
/* Reads up to `capacity` statistics of a running process; pid 0 is this one. `*count` gets
 * the number that it has. */
KPRF_API int kprf_stat_list(int pid, struct kprf_stat_info *stats, size_t capacity, size_t *count)
    KPRF_OR((*count = 0, 0));

#ifdef __cplusplus
}
#endif
#pragma GCC diagnostic pop

#endif
