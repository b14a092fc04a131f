/* The runtime's entry points. Of several copies in a process the first serves; the rest call it. */
#ifndef KPRF_PRIMARY_H
#define KPRF_PRIMARY_H

#include "base/arch.h"
#include "kprf.h"
#include "record/tails.h"

/* X(result, name in kprf.h, implementation, parameters, arguments) */
/* clang-format off */
#define INTERFACE(X) \
    X(const char *, last_error, message_last_failure, (void), ()) \
    X(int, initialize, process_initialize, (void), ()) \
    X(void, terminate, process_terminate, (void), ()) \
    X(void, start, control_start, (void), ()) \
    X(void, stop, control_stop, (void), ()) \
    X(void, reset, control_reset, (void), ()) \
    X(int, dump, process_dump, (const char *path), (path)) \
    X(void, thread_name, control_name_thread, (const char *name), (name)) \
    X(void, thread_end, control_end_thread, (void), ()) \
    X(void, thread_suspend, control_suspend, (void), ()) \
    X(void, thread_resume, control_resume, (void), ()) \
    X(void, region_begin, regions_begin, (const char *name), (name)) \
    X(void, region_end, regions_end, (void), ()) \
    X(void, label, details_label, (const char *text), (text)) \
    X(int, sampler_start, sampler_start, (unsigned hz), (hz)) \
    X(void, sampler_stop, sampler_stop, (void), ()) \
    X(void, sampler_reset, samples_reset, (void), ()) \
    X(unsigned, counters_available, counters_available, (void), ()) \
    X(kprf_counters *, counters_open, counters_open, (unsigned events), (events)) \
    X(unsigned, counters_granted, counters_granted, (const kprf_counters *set), (set)) \
    X(void, counters_start, counters_start, (kprf_counters *set), (set)) \
    X(void, counters_stop, counters_stop, (kprf_counters *set), (set)) \
    X(int, counters_read, counters_read, \
      (kprf_counters *set, enum kprf_counter event, struct kprf_reading *reading), \
      (set, event, reading)) \
    X(void, counters_reset, counters_reset, (kprf_counters *set), (set)) \
    X(void, counters_close, counters_close, (kprf_counters *set), (set)) \
    X(const char *, counter_name, counters_name, (enum kprf_counter event), (event)) \
    X(void, alloc_start, allocs_start, (void), ()) \
    X(void, alloc_stop, allocs_stop, (void), ()) \
    X(void, alloc_record, allocs_pool_record, \
      (const char *pool, const void *block, size_t size), (pool, block, size)) \
    X(void, alloc_release, allocs_pool_release, (const char *pool, const void *block), \
      (pool, block)) \
    X(kprf_trap *, trap_symbol, traps_arm_symbol, (const char *symbol, unsigned size_argument), \
      (symbol, size_argument)) \
    X(kprf_trap *, trap_address, traps_arm_address, \
      (uintptr_t function, unsigned size_argument, const char *kind), \
      (function, size_argument, kind)) \
    X(void, trap_disarm, traps_disarm, (kprf_trap *trap), (trap)) \
    X(kprf_stat *, stat_open, stats_open, (const char *name, enum kprf_stat_kind kind), \
      (name, kind)) \
    X(void, stat_add, stats_add, (kprf_stat *stat, int64_t amount), (stat, amount)) \
    X(void, stat_set, stats_set, (kprf_stat *stat, int64_t value), (stat, value)) \
    X(int64_t, stat_get, stats_get, (const kprf_stat *stat), (stat)) \
    X(int, stat_list, stats_list, \
      (int pid, struct kprf_stat_info *stats, size_t capacity, size_t *count), \
      (pid, stats, capacity, count))
/* clang-format on */

struct ledger_change;

/* Change KPRF_NOTE_TYPE with this, so that copies of different releases stay apart. */
struct runtime {
    void (*enter)(const struct call *call);
    void (*exit)(const struct call *call);
    uint64_t (*tail)(const struct call *call, enum tail_kind kind);
    void (*notice_module)(void);
    uint64_t (*heap_interval)(void);
    uint64_t (*heap_change)(struct ledger_change *change, uintptr_t caller, uintptr_t caller_sp);
/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are types and lists */
#define FIELD(result, name, implementation, parameters, arguments) result(*name) parameters;
    INTERFACE(FIELD)
#undef FIELD
    /* The hooks, for a wrapper that stands in the tree as a function: see functions_declare(). Call
     * both from one machine frame, as a compiler would. */
    void (*open_frame)(void *function, void *call_site);
    void (*close_frame)(void *function, void *call_site);
    /* For one that pushes a frame itself: see entry/calibrate.h. */
    void (*calibrate)(const struct lane *model, enum kprf_hook_style style);
};

extern HIDDEN const struct runtime this_runtime;

/* The first call takes the loader's lock. */
const struct runtime *primary_runtime(void);

#endif
