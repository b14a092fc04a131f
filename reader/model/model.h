/* The profile model: what every loader builds and every view and format reads.
 *
 * It is plain data: arrays whose records name each other by index. Text is raw bytes from the
 * profiled program, so it must pass through print/text.h or print/json.h on its way out. Times
 * are nanoseconds, or ticks if `time_basis` says so. Fields marked "derived" are set by
 * profile_finish; all others are all that a copy of a profile has to keep. */
#ifndef READER_MODEL_MODEL_H
#define READER_MODEL_MODEL_H

#include <stdbool.h>
#include <stdint.h>

#include "kprf_format.h"
#include "model/commands.h"
#include "model/kinds.h"
#include "model/locations.h"
#include "model/timeline.h"
#include "model/waits.h"

#define NO_ID UINT32_MAX
#define NOT_MEASURED UINT64_MAX
#define MAX_EVENTS 24

/* What contexts and functions are measured in. Each has a self and a total value. */
enum metric {
    METRIC_CALLS,    /* self: calls of it; total: those and all calls below */
    METRIC_TIME,     /* net of the hooks' cost */
    METRIC_RAW_TIME, /* as measured */
    METRIC_CPU,      /* from samples */
    PLAIN_METRICS,
    METRIC_ALLOC_COUNT =
        PLAIN_METRICS, /* these four are derived from `alloc_sites`, over all kinds */
    METRIC_ALLOC_BYTES,
    METRIC_PEAK_BYTES,
    METRIC_LEAKED_BYTES,
    METRIC_FIRST_EVENT, /* plus an index into `events` */
    METRIC_COUNT = METRIC_FIRST_EVENT + MAX_EVENTS,
};

/* One metric's values, by context id and by function id. Read them with context_self etc. */
struct metric_values {
    bool recorded;
    uint64_t *context_self;
    uint64_t *context_total;                  /* derived: the sum of self over the subtree */
    uint64_t *function_self, *function_total; /* derived; totals count recursion once */
    uint64_t sum;                             /* derived: of the whole profile */
};

enum time_basis { TIME_WALL, TIME_CPU, TIME_TICKS };

enum context_flag {
    CONTEXT_ESTIMATED = 1 << 0, /* some of its time is estimated */
    CONTEXT_CUT = 1 << 1,       /* the tree was cut here; its self time holds what lay below */
    CONTEXT_CALLS_ESTIMATED = 1 << 2, /* its share of its edge's exact count is an estimate */
};

/* One call path. A parent always comes before its children. In a finished profile the order is
 * depth first, with siblings by falling total time, so that no walk needs recursion:
 *     for (uint32_t child = id + 1; child < contexts[id].end; child = contexts[child].end)
 * and likewise for the top level, from 0 to context_count. */
struct context {
    uint32_t parent; /* NO_ID at the top */
    uint32_t function;
    uint32_t tree;  /* see struct thread */
    uint32_t flags; /* enum context_flag */
    uint32_t depth; /* derived; 0 at the top */
    uint32_t end;   /* derived: one past its last descendant */
    bool recursive; /* derived: an ancestor has the same function */
};

struct histogram_bin {
    uint64_t ns; /* stands for durations within about 8% of it */
    uint64_t calls;
};

/* The raw durations of single calls. All is zero if `measured` is false. */
struct spread {
    bool measured;
    bool incomplete; /* the bins lack some calls, so there are no percentiles */
    uint64_t min, max, self_min, self_max;
    struct histogram_bin *bins; /* by rising `ns` */
    uint32_t bin_count;
    /* Count-only calls, those of them that were timed all the same, and the calls that these count
     * for in the bins. */
    uint64_t counted, spot_checks, stood_for;
};

/* The timed calls of one function in one tree. */
struct timing {
    uint32_t tree; /* NO_ID if the file does not say which threads made them */
    uint32_t function;
    uint64_t calls;
    struct spread spread;
};

enum range_kind {
    RANGE_CALLS,
    RANGE_SELF,
    RANGE_TOTAL,
    RANGE_RAW_SELF,
    RANGE_RAW_TOTAL,
    RANGE_KINDS,
};

/* A function's least and greatest value among the processes that have it. */
struct range {
    uint64_t min, max;
    uint32_t min_process, max_process;
};

enum function_flag {
    /* Known only from samples or allocations: it has no calls, and no wall time. */
    FUNCTION_UNINSTRUMENTED = 1 << 0,
    FUNCTION_REGION = 1 << 1,    /* a named region of kprf.h */
    FUNCTION_ESTIMATED = 1 << 2, /* derived: some of its time is estimated */
    /* `light` only counted some or all of its calls, and samples gave their time. */
    FUNCTION_COUNTED = 1 << 3,
    FUNCTION_WAIT = 1 << 4, /* a leaf whose time is not work: a blocking call, or if uninstrumented,
                               waiting for a CPU */
    FUNCTION_IMPORTED = 1 << 5, /* a library function that KPRF_CALLS counted and timed */
    FUNCTION_PINNED = 1 << 6,   /* it matches KPRF_TIME */
    /* Threads were chosen, and the file does not say whose some of its durations are. */
    FUNCTION_SPREAD_UNKNOWN = 1 << 7,
    /* It stands for a function's code where that was inlined. It is uninstrumented too. */
    FUNCTION_INLINED = 1 << 12,
};

struct function {
    const char *symbol; /* as in the symbol table; a region's name; NULL if unknown */
    const char
        *twins; /* the symbols of functions folded into the same code, parted by spaces; or NULL */
    const char *file;       /* NULL if unknown */
    uint32_t line;          /* 0 if unknown */
    uint32_t module;        /* NO_ID if unknown */
    uint64_t address;       /* in the module's ELF file; 0 for a region or "somewhere in it" */
    uint32_t flags;         /* enum function_flag */
    uint64_t timed_calls;   /* the sum of its timings... */
    struct spread spread;   /* ...and of their spreads */
    uint64_t hook_ns;       /* what the hooks of its calls cost... */
    uint64_t saving_ns;     /* ...and how much of that excluding it would save */
    uint32_t process_count; /* with `ranges`; 0 unless profile.has_ranges */
    struct range ranges[RANGE_KINDS]; /* a process that lacks the function is not among them */
    const char *name;                 /* derived: demangled, never shortened, never NULL */
    const char *unique_name; /* derived: the name, with a note if another function has it too */
    const char *bare_name;   /* derived: without parameters and template arguments */
    const char *label;       /* derived: short, and unlike any other function's */
    uint64_t calls_made;     /* derived */
    uint64_t recursive_ns;   /* derived: the total shown time of calls within its other calls */
};

/* What a function did outside the tree: below a cut, or in a dump that has no tree. */
struct loose_value {
    uint32_t tree, function;
    uint32_t metric;
    int64_t self; /* negative takes back what a cut context holds for others */
    uint64_t total;
    uint64_t calls_made; /* with METRIC_CALLS */
};

struct module {
    const char *path;
    const char *build_id;   /* in hex; "" if it has none */
    uint32_t flags;         /* enum kprf_module_flag */
    uint64_t bias;          /* in the first process that had it */
    uint64_t built_unix_ns; /* when its file was written; 0 if unknown */
};

struct segment {
    uint32_t module;
    uint32_t permissions;   /* ELF's PF_R, PF_W and PF_X */
    uint64_t address, size; /* in the ELF file; add the module's bias for run time */
    uint64_t file_offset;
};

enum process_state {
    PROCESS_FINISHED,
    PROCESS_RUNNING,
    PROCESS_KILLED, /* or ended in a way that the runtime did not see */
    PROCESS_SNAPSHOT,
};

enum process_trait {
    PROCESS_STOPPED = 1 << 0,      /* recording was stopped at its end, or is now */
    PROCESS_BY_KPRF_CC = 1 << 1,   /* most calls went through hooks that only kprf-cc puts in */
    PROCESS_ONLY_SAMPLED = 1 << 2, /* none of its own code is instrumented */
};

struct process {
    const char *input;   /* the file that it was first read from */
    const char *command; /* quoted as for a shell */
    const char *host;
    int32_t pid, parent_pid;
    int32_t rank;    /* -1 if none */
    uint32_t state;  /* enum process_state */
    uint32_t mode;   /* enum kprf_mode */
    uint32_t clock;  /* enum kprf_clock; 0 if unknown */
    uint32_t flags;  /* enum kprf_process_flag */
    uint32_t traits; /* enum process_trait */
    uint64_t run_id, birth;
    uint64_t start_unix_ns;
    uint64_t elapsed_ns; /* from its start to its end, or to now if it is running */
    uint64_t ticks_per_second;
    struct kprf_hook_cost hook_cost_ps; /* in picoseconds, of the hooks that it used most */
    uint64_t sample_period_ns, samples_saved, samples_unique, samples_dropped, sample_collisions;
    struct kprf_usage usage; /* if KPRF_PROCESS_HAS_USAGE */
};

/* The threads of a loaded file have a tree each. A sum has one tree for all, number 0, unless
 * it was asked to keep them apart: see enum split. */
struct thread {
    const char *name;
    uint32_t process, tree;
    int32_t tid;
    uint32_t state;        /* enum kprf_thread_state */
    uint32_t thread_count; /* above 1 for the threads past KPRF_MAX_THREADS, folded into one */
    uint64_t calls;
    uint64_t total_ns, raw_total_ns, overhead_ns, sleep_ns, cpu_ns;
    uint64_t running_ns, blocked_ns, preempted_ns; /* of its life; NOT_MEASURED if unknown */
    uint64_t max_depth, max_stack_bytes, overflows, unwinds, stack_switches;
    uint32_t *stack; /* the open functions, outermost first; NO_ID stands for unknown frames */
    uint32_t stack_depth;
};

/* An open stack ends at its innermost timed call. If the thread's last sample was in that call,
 * this is the sample's path, which goes on through count-only and uninstrumented frames. */
struct sighting {
    uint32_t thread, context;
};

struct event {
    const char *name;
    const char *reason; /* why it is unavailable or has gaps, and the remedy; or NULL */
    uint32_t source;    /* enum kprf_event_source; its metric is recorded unless unavailable */
    bool gaps, scaled;
};

struct alloc_kind {
    const char *name;
    uint32_t source;                 /* enum kprf_alloc_source */
    uint64_t interval;               /* above 1 if sampled, so that its figures are estimates */
    uint64_t live_bytes, peak_bytes; /* summed over processes */
    /* Each process adds these to one of its kinds: the most that it had resident, and how much of
     * that was the runtime's. 0 if unknown. */
    uint64_t resident_bytes, own_bytes;
};

struct alloc_site {
    uint32_t tree, function;
    uint32_t context; /* NO_ID below a cut */
    uint32_t kind;
    uint32_t large;
    uint64_t count; /* times KPRF_ALLOC_COUNT_UNIT */
    uint64_t bytes, peak_bytes, leaked_bytes;
};

/* The bytes of one kind that were live at one moment: all, or those of one place. See growth.h. */
struct alloc_level {
    uint32_t process, kind;
    uint64_t time_ns;           /* since the process started */
    uint32_t context, function; /* both NO_ID for the whole */
    uint64_t bytes;
};

struct statistic {
    const char *name;
    uint32_t process;
    uint32_t id;
    uint32_t type; /* enum kprf_stat_type */
    int64_t value;
};

struct losses {
    uint64_t calls, contexts, samples, allocations;
};

#define ARRAY_AND_COUNT(name, names) \
    struct name *names;              \
    uint32_t name##_count;

struct profile { /* NOLINT(clang-analyzer-optin.performance.Padding): there are only a few */
    enum time_basis time_basis;
    enum metric time; /* the one to show: METRIC_TIME, or METRIC_RAW_TIME under --raw */
    bool has_ranges;
    bool is_pooled_by_name; /* so threads of one name cannot be kept apart in a sum */
    bool partial;           /* an input could not be read, or only in part */
    struct losses losses;
    struct metric_values metrics[METRIC_COUNT];

    /* Such as `struct function *functions` and `function_count`. */
    RECORD_KINDS(ARRAY_AND_COUNT, NO_KIND)
    struct context *contexts;
    const char **warnings; /* whole sentences, which every report shows */
    uint32_t context_count, warning_count, tree_count;
    struct waits waits;
    struct timeline timeline;
    uint64_t waiting_ns;   /* derived: the shown time of all FUNCTION_WAIT leaves */
    uint64_t preempted_ns; /* derived: the part of that which was spent waiting for a CPU */

    /* Samples divide time among inlined functions tree by tree, which does not add up to their
     * division of the sum. So the page's profile, if it has such frames, owns that too: in one
     * tree, with the same ids of functions, threads and processes. Otherwise NULL. */
    struct profile *pooled;

    struct profile_indexes *indexes; /* private to model/ */
};

/* NO_ID stays NO_ID. */
static inline uint32_t mapped(const uint32_t *map, uint32_t id)
{
    return id == NO_ID ? id : map[id];
}

/* These four give 0 for a metric that was not recorded. */
static inline uint64_t context_self(const struct profile *profile, enum metric metric, uint32_t id)
{
    return profile->metrics[metric].recorded ? profile->metrics[metric].context_self[id] : 0;
}

static inline uint64_t context_total(const struct profile *profile, enum metric metric, uint32_t id)
{
    return profile->metrics[metric].recorded ? profile->metrics[metric].context_total[id] : 0;
}

static inline uint64_t function_self(const struct profile *profile, enum metric metric, uint32_t id)
{
    return profile->metrics[metric].recorded ? profile->metrics[metric].function_self[id] : 0;
}

static inline uint64_t function_total(const struct profile *profile, enum metric metric,
                                      uint32_t id)
{
    return profile->metrics[metric].recorded ? profile->metrics[metric].function_total[id] : 0;
}

/* A site's blocks, as a whole number. */
static inline uint64_t alloc_site_blocks(const struct alloc_site *site)
{
    return (site->count + KPRF_ALLOC_COUNT_UNIT / 2) / KPRF_ALLOC_COUNT_UNIT;
}

/* 0 for a metric that is not about allocations. */
uint64_t alloc_site_value(const struct alloc_site *site, enum metric metric);

/* False where the value must show as "not measured" rather than as 0. */
bool function_has(const struct profile *profile, enum metric metric, uint32_t id);

/* The mean total or self time of one call, or NOT_MEASURED. */
uint64_t function_mean(const struct profile *profile, uint32_t id, bool self);

uint64_t spread_calls(const struct spread *spread); /* in its bins */

/* The duration that `percent` of the calls did not exceed. NOT_MEASURED if too few were timed. */
uint64_t spread_percentile(const struct spread *spread, double percent);

enum unit { UNIT_COUNT, UNIT_NANOSECONDS, UNIT_TICKS, UNIT_BYTES };

/* "calls", "time", "cpu", "alloc_count", "alloc_bytes", "peak_bytes", "leaked_bytes", or an
 * event's name. Both kinds of time are called "time". */
const char *metric_name(const struct profile *profile, enum metric metric);
enum unit metric_unit(const struct profile *profile, enum metric metric);

/* True if the metric is recorded and worth offering: so for only one of the two times, and not
 * for METRIC_CPU where the time is CPU time already. */
bool metric_is_shown(const struct profile *profile, enum metric metric);

/* Finds the metric for --metric; NULL means time. If the profile lacks it, says so on stderr,
 * with those that it has, and returns false. */
bool metric_find(const struct profile *profile, const char *name, enum metric *metric);

/* True if the metric's values are estimates: sampled allocations, or multiplexed events. */
bool metric_is_estimated(const struct profile *profile, enum metric metric);

/* The file name without its folder; NULL for NO_ID. */
const char *module_name(const struct profile *profile, uint32_t module);

/* Such as "r-x". */
const char *segment_permissions(const struct segment *segment);

/* True if samples gave some or all of its times. */
bool profile_has_sampled_times(const struct profile *profile);

/* True if it finished, and was recorded to its end with all its children. */
bool process_is_complete(const struct process *process);
bool profile_is_complete(const struct profile *profile);
uint64_t profile_thread_count(const struct profile *profile); /* folded ones included */
uint64_t profile_overhead_ns(const struct profile *profile);

/* All the shown time, less the waiting. */
uint64_t profile_work_ns(const struct profile *profile);

/* The one that started first, which usually started the others. */
const struct process *profile_first_process(const struct profile *profile);

/* The time during which at least one of its processes ran; 0 if that is not known. */
uint64_t profile_elapsed_ns(const struct profile *profile);

/* How many processes have that enum process_trait or enum kprf_process_flag, or were recorded in
 * that mode. */
uint32_t count_processes_with(const struct profile *profile, uint32_t trait);
uint32_t count_processes_flagged(const struct profile *profile, uint32_t flag);
uint32_t count_processes_in(const struct profile *profile, enum kprf_mode mode);

/* "light", "exact", "auto", "count", or "mixed" if the processes differ. */
const char *profile_mode_name(const struct profile *profile);
const char *mode_name(enum kprf_mode mode);
const char *time_basis_name(enum time_basis basis);
const char *process_state_name(enum process_state state);
const char *statistic_type_name(enum kprf_stat_type type);
const char *thread_state_name(enum kprf_thread_state state);
const char *clock_name(enum kprf_clock clock);                /* NULL if unknown */
const char *event_source_name(enum kprf_event_source source); /* NULL if unavailable */

#endif
