/* The .kPrf2 file: all that the runtime and the reader share. docs/format.md
 * explains how to turn these records into a report.
 *
 * A file is a header and then sections, back to back, up to `used`. Live, killed
 * and finished files have the same layout. Integers are little-endian and
 * naturally aligned. A reader skips kinds and flags that it does not know, and
 * steps by `record_size`, so records may grow at their end. */
#ifndef KPRF_FORMAT_H
#define KPRF_FORMAT_H

#include <stdint.h>

#define KPRF_MAGIC "\x89kPrf2\r\n"
#define KPRF_MAGIC_SIZE 8
#define KPRF_FORMAT_VERSION 1

/* The file offset of a record or string, divided by KPRF_REF_UNIT. 0 is none. */
typedef uint32_t kprf_ref;
#define KPRF_REF_UNIT 8

enum kprf_content {
    KPRF_CONTENT_RECORDING = 1, /* one process image, written by the runtime */
    KPRF_CONTENT_MERGED = 2,    /* written by `kprf-report merge` */
};

/* A writer holds an open-file-description write lock (F_OFD_SETLK) on the whole
 * file for as long as it lives. That tells a running process from a killed one. */
struct kprf_header {
    char magic[KPRF_MAGIC_SIZE];
    uint32_t version;
    uint32_t header_size; /* the offset of the first section */
    uint64_t used;        /* the end of the last section; a sparse file is longer */
    uint32_t content;     /* enum kprf_content */
    uint32_t is_asked;    /* set by another process that has left a request: kprf_format/remote.h */
};

enum kprf_section_kind {
    KPRF_SECTION_PROCESS = 1, /* always first, with one record */
    KPRF_SECTION_STRINGS = 2, /* 8-byte records; a string starts at one and ends with NUL */
    KPRF_SECTION_MODULES = 3,
    KPRF_SECTION_SEGMENTS = 4,
    KPRF_SECTION_FUNCTIONS = 5,
    KPRF_SECTION_SYMBOLS = 6,
    KPRF_SECTION_THREADS = 7,
    KPRF_SECTION_CONTEXTS = 8, /* `owner` is the thread */
    KPRF_SECTION_TALLIES = 9,
    KPRF_SECTION_BUCKETS = 10,
    KPRF_SECTION_ESTIMATES = 11,
    KPRF_SECTION_CUTS = 12,
    KPRF_SECTION_SAMPLES = 13,
    KPRF_SECTION_EVENTS = 14,
    KPRF_SECTION_EVENT_COUNTS = 15,
    KPRF_SECTION_ALLOC_KINDS = 16,
    KPRF_SECTION_ALLOC_SITES = 17,
    KPRF_SECTION_STATS = 18,
    KPRF_SECTION_COUNTED = 19,
    KPRF_SECTION_COUNTS = 20,       /* `owner` is the thread */
    KPRF_SECTIONS_ALLOCATIONS = 22, /* each of these starts a range: see kprf_format/ */
    KPRF_SECTIONS_NOTICES = 23,
    KPRF_SECTIONS_SAMPLES = 24,
    KPRF_SECTIONS_WAITS = 28,
    KPRF_SECTIONS_TIMELINE = 36,
    KPRF_SECTIONS_REMOTE = 44,
    KPRF_SECTION_KINDS = 48,
    KPRF_SECTION_FIRST_MERGED = 256, /* from here on, the reader's own */
};

/* Each section starts with its row of the section table, so that the table grows
 * with the file. A kind may have any number of sections. A record is filled before
 * `count` covers it, and never moves. */
struct kprf_section {
    uint32_t kind;
    uint32_t record_size; /* a multiple of 8 */
    uint32_t count;
    kprf_ref owner;
    uint64_t offset; /* of the first record, from the start of the file */
    uint64_t end;    /* where the next section starts; a multiple of 8 */
};

enum kprf_state {
    KPRF_STATE_RUNNING = 1,  /* or killed: see the lock */
    KPRF_STATE_FINISHED = 2, /* by any kind of exit, exec or kprf_terminate */
    KPRF_STATE_SNAPSHOT = 3, /* kprf_dump */
};

enum kprf_mode {
    KPRF_MODE_EXACT = 1,
    KPRF_MODE_AUTO = 2,
    KPRF_MODE_COUNT = 3,
    KPRF_MODE_LIGHT = 4
};

enum kprf_clock {
    KPRF_CLOCK_TSC = 1,
    KPRF_CLOCK_CNTVCT = 2,    /* aarch64's virtual counter */
    KPRF_CLOCK_MONOTONIC = 3, /* a tick is a nanosecond of CLOCK_MONOTONIC */
};

/* Indexes kprf_process.limits, and numbers the bits of limits_hit. */
enum kprf_limit {
    KPRF_LIMIT_SIZE,      /* KPRF_MAX_SIZE */
    KPRF_LIMIT_FUNCTIONS, /* KPRF_MAX_FUNCTIONS */
    KPRF_LIMIT_THREADS,   /* KPRF_MAX_THREADS */
    KPRF_LIMIT_STACKS,    /* KPRF_MAX_STACKS */
    KPRF_LIMIT_FRAMES,    /* KPRF_MAX_FRAMES */
    KPRF_LIMIT_MODSEGS,   /* KPRF_MAX_MODSEGS */
    KPRF_LIMIT_SAMPLES,   /* KPRF_MAX_SAMPLES */
    KPRF_LIMIT_DISK,      /* a full disk or RLIMIT_FSIZE; no variable */
    KPRF_LIMIT_MEMORY,    /* no memory, or RLIMIT_AS; no variable */
    KPRF_LIMIT_SLOTS = 12,
};

enum kprf_process_flag {
    KPRF_PROCESS_FORKED = 1 << 0,
    KPRF_PROCESS_HAS_USAGE = 1 << 1,
    KPRF_PROCESS_SIGNAL_TAKEN = 1 << 2,   /* the program replaced the sampler's handler */
    KPRF_PROCESS_SIGNAL_BLOCKED = 1 << 3, /* a thread kept the sampler's signal blocked */
    KPRF_PROCESS_TIMER_FAILED = 1 << 4,   /* a thread could get no timer, so no samples */
    KPRF_PROCESS_UNPATCHED = 1 << 5,      /* `light` could not write code, and timed every call */
    KPRF_PROCESS_CUT_SHORT = 1 << 6,      /* recording had to stop before the process did */
    KPRF_PROCESS_CHILD_LOST = 1 << 7,     /* a forked child could not create its file */
    KPRF_PROCESS_LEFT_CHILDREN = 1 << 12, /* at its end; told only if the file's name has no pid */
};

enum kprf_hook_style {
    KPRF_HOOKS_CYG,    /* __cyg_profile_func_enter and _exit */
    KPRF_HOOKS_FENTRY, /* __fentry__ and __return__ */
    KPRF_HOOK_STYLES,
};

/* What one call's pair of hooks costs, in thousandths of a tick. */
struct kprf_hook_cost {
    uint64_t inner;   /* a timed call: the part inside its own measured time */
    uint64_t outer;   /* a timed call: the part that falls to its caller */
    uint64_t untimed; /* a call that is only counted: all falls to its caller */
};

struct kprf_usage {
    uint64_t user_ns, system_ns;
    uint64_t max_resident_bytes;
    uint64_t minor_faults, major_faults;
    uint64_t voluntary_switches, involuntary_switches;
};

struct kprf_process {
    uint32_t state; /* enum kprf_state */
    uint32_t flags; /* enum kprf_process_flag */
    uint32_t mode;  /* enum kprf_mode */
    uint32_t clock; /* enum kprf_clock */
    int32_t pid, parent_pid;
    int32_t rank; /* MPI or Slurm; -1 if none */
    kprf_ref host;
    kprf_ref command; /* the arguments, each ending with NUL */
    uint32_t command_size;
    uint64_t run_id; /* shared by forks; by execs too, if the file's name has no pid */
    uint64_t birth;  /* field 22 of /proc/PID/stat: with the pid, it names the process */
    uint64_t start_unix_ns, start_monotonic_ns;
    uint64_t ticks_per_second;
    uint64_t start_tick;
    uint64_t last_tick;    /* the end is the latest of this and every thread's last_tick */
    uint64_t reset_tick;   /* of the last kprf_reset; earlier time does not count */
    uint64_t stopped_tick; /* while recording is stopped, since when; otherwise 0 */
    uint64_t paused_ticks; /* the length of all stops that are over */
    struct kprf_hook_cost hook_cost[KPRF_HOOK_STYLES];
    uint64_t limits[KPRF_LIMIT_SLOTS];
    uint64_t limits_hit;
    uint64_t lost_calls; /* besides those of KPRF_CONTEXT_DROPPED contexts */
    uint64_t lost_allocations;
    uint64_t sample_period_ns; /* CPU time that one sample stands for; 0 if never sampled */
    uint64_t samples_saved;    /* in sample records */
    uint64_t samples_dropped;  /* charged to their context, but their address is lost */
    uint64_t sample_collisions;
    struct kprf_usage usage;
};

enum kprf_module_flag {
    KPRF_MODULE_MAIN = 1 << 0,
    KPRF_MODULE_UNLOADED = 1 << 1,
};

#define KPRF_BUILD_ID_MAX 32

struct kprf_module {
    uint64_t bias;       /* run-time address minus the address in the ELF file */
    uint64_t start, end; /* run-time addresses */
    kprf_ref path;
    uint16_t flags;
    uint16_t build_id_size;
    uint8_t build_id[KPRF_BUILD_ID_MAX];
    /* Files of 0.1 end here. Without a build-id, these tell its file from another at that path: the
     * size, or UINT64_MAX if it was replaced already, and the Unix time of its last change in
     * nanoseconds. Otherwise they are 0. */
    uint64_t file_size, file_time;
};

struct kprf_segment {
    uint64_t start, size; /* at run time */
    uint64_t file_offset;
    kprf_ref module;
    uint32_t permissions; /* ELF's PF_R, PF_W and PF_X */
};

enum kprf_function_flag {
    KPRF_FUNCTION_PINNED = 1 << 0,   /* matches KPRF_TIME */
    KPRF_FUNCTION_WAIT = 1 << 1,     /* a blocking call of libc's; it has a `name` */
    KPRF_FUNCTION_IMPORTED = 1 << 2, /* matches KPRF_CALLS; it has a `name` */
    KPRF_FUNCTION_UNHOOKED = 1 << 3, /* not instrumented: only seen on the stack above a wait */
    KPRF_FUNCTION_INLINED = 1 << 4,  /* count-only, and some of its calls have no machine frame */
};

/* A named region has a `name` and no address. One function may have two records,
 * if its module was loaded twice. */
struct kprf_function {
    uint64_t address; /* at run time */
    kprf_ref module;  /* 0 if unknown */
    kprf_ref name;
    /* Files of the first release end here. */
    uint32_t flags; /* enum kprf_function_flag */
    uint32_t reserved;
    /* When `light` last stopped timing it, or 0. A call that was open then is timed up to there. */
    uint64_t counted_tick;
};

/* Written at exit, at a dump and at dlclose, for every symbol that covers a function,
 * a sample or an allocation site. May repeat. */
struct kprf_symbol {
    uint64_t address, size; /* at run time */
    kprf_ref module;        /* 0 for generated code */
    kprf_ref name;          /* as in the symbol table, mangled */
};

enum kprf_thread_state {
    KPRF_THREAD_RUNNING = 1,
    KPRF_THREAD_SUSPENDED = 2,
    KPRF_THREAD_ENDED = 3,
};

enum kprf_thread_flag {
    /* Past KPRF_MAX_THREADS: `thread_count` threads used this record and its tree in
     * turn. A report shows all such records as one. */
    KPRF_THREAD_FOLDED = 1 << 0,
    KPRF_THREAD_NAMED = 1 << 1, /* by kprf_thread_name, so not the kernel's name */
};

#define KPRF_THREAD_NAME_SIZE 64

struct kprf_thread {
    kprf_ref current;    /* the innermost open context */
    kprf_ref cut_anchor; /* if that one is detached, the innermost one in the tree */
    uint64_t last_tick;  /* the latest return; the latest entry is in an `opened_at` */
    int32_t tid;
    uint32_t state; /* enum kprf_thread_state */
    uint32_t flags; /* enum kprf_thread_flag */
    uint32_t thread_count;
    uint64_t start_tick;
    uint64_t paused_ticks;   /* the part of the process's that `opened_at` allows for */
    uint64_t sleep_ticks;    /* of suspensions that are over */
    uint64_t suspended_tick; /* while suspended, since when */
    uint64_t max_depth, max_stack_bytes;
    uint64_t overflows; /* calls past KPRF_MAX_FRAMES; lost, on top of `lost_calls` */
    uint64_t unwinds;   /* frames closed without their exit hook */
    uint64_t stack_switches;
    uint64_t hook_samples; /* CPU samples that hit the runtime; in no context */
    uint64_t bare_samples; /* CPU samples with no context open */
    char name[KPRF_THREAD_NAME_SIZE];
    /* One count within a struct kprf_buckets that is short by 1, or 0. The fast path counts a
     * duration one call late, as a store to an address that awaits the clock stalls the CPU. */
    kprf_ref pending_bucket;
    kprf_ref last_sample; /* the struct kprf_sample that counted it, or 0 */
};

enum kprf_context_flag {
    /* The next three have no function and are never timed. A reader gives their
     * children and all their measures to their parent. */
    KPRF_CONTEXT_EXCLUDED = 1 << 0, /* calls of excluded functions */
    KPRF_CONTEXT_DROPPED = 1 << 1,  /* calls lost to a cap */
    KPRF_CONTEXT_IDLE = 1 << 2,     /* scratch while not recording; ignore its numbers */

    KPRF_CONTEXT_DETACHED = 1 << 3,  /* outside the tree; see struct kprf_cut */
    KPRF_CONTEXT_TRUNCATED = 1 << 4, /* some of its callees are detached */
    KPRF_CONTEXT_FENTRY = 1 << 5,    /* its calls cost hook_cost[KPRF_HOOKS_FENTRY] */

    /* A count-only frame on the path to something else. It has no calls or ticks, so the time of
     * the contexts below it lies within that of the nearest one above that is timed. */
    KPRF_CONTEXT_COUNTED = 1 << 6,
    /* Count-only frames may be missing just above it, as they were inlined. */
    KPRF_CONTEXT_UNSURE = 1 << 7,
};

/* One call path of one thread. Self time is `ticks` less the children's. A parent may
 * come later in the file than its child, and one path may have several records. */
struct kprf_context {
    uint64_t calls;      /* counted on entry */
    uint64_t next_timed; /* a call is timed if `calls` was at least this on entry */
    uint64_t ticks;      /* the total time of timed calls, the open one apart */
    uint64_t opened_at;  /* the start of a timed call that is still open; otherwise 0 */
    kprf_ref tally;      /* the writer's own */
    kprf_ref estimate;
    kprf_ref parent; /* 0 at the top */
    kprf_ref function;
    uint32_t flags;          /* enum kprf_context_flag */
    uint32_t samples;        /* CPU samples while it was innermost, at any address */
    uint64_t overhead_ticks; /* the runtime's time within its self time, beyond hook_cost */
};

/* Bucket b holds durations of exactly b ticks if b < 16. Otherwise it holds those from
 * (8 + b % 8) << (b / 8 - 1) up to the next bucket's start. */
#define KPRF_BUCKETS_PER_PAGE 32
#define KPRF_BUCKET_PAGES 16

struct kprf_buckets {
    uint64_t calls[KPRF_BUCKETS_PER_PAGE];
};

/* The spread of one function's timed calls that ran from entry to end, in raw ticks.
 * A running thread has tallies of its own: combine all those of a function. */
struct kprf_tally {
    uint64_t min, max; /* `min` is UINT64_MAX before the first call ends */
    uint64_t self_min, self_max;
    kprf_ref pages[KPRF_BUCKET_PAGES]; /* struct kprf_buckets, or 0 if all are empty */
    kprf_ref function;                 /* 0 if the record is free */
    uint32_t lost_durations;           /* nonzero if the buckets lack some, for want of room */
    /* Files of the first release end here. */
    kprf_ref thread; /* 0 if it sums several */
    /* The writer's own: the calls since `light` last reviewed the function, their time, and when
     * that was. */
    uint32_t recent_calls;
    uint64_t recent_ticks, reviewed_tick;
};

/* In `auto` mode, what is known of a context's calls that were not timed. Their number
 * is `skips`, less `next_timed - calls` if that is positive. */
struct kprf_estimate {
    uint64_t skips;
    uint64_t judged_calls; /* skipped calls that a later timed call stands for... */
    uint64_t judged_ticks; /* ...and their time, had each been timed */
    uint64_t writer_state[3];
};

/* In `light` mode, a function that has been count-only. Its slot is its place among all records
 * of this kind. One function may have several. */
struct kprf_counted {
    kprf_ref function;
    uint32_t reserved;
};

/* One thread's count-only calls, by slot, on top of the calls in its contexts. A section holds a
 * kprf_count for each slot from 0 on. A thread may have several such sections: add them. */
typedef uint64_t kprf_count;

/* When the tree is full, a call on a new path goes to its function's detached context,
 * and so do all calls below it. There `ticks` counts only calls made while the function
 * was not already open, so it adds to the function's total as it is. In the tree, all this
 * time shows as the self time of a truncated context; `lent_*` takes it back from that
 * context's function. */
struct kprf_cut {
    kprf_ref context; /* detached */
    uint32_t reserved;
    uint64_t self_ticks;
    uint64_t calls_made;   /* detached calls made by the function, from anywhere */
    uint64_t nested_calls; /* calls within `ticks`, the outermost included */
    uint64_t lent_ticks, lent_calls, lent_samples; /* at any depth below truncated contexts */
};

/* The addresses behind a context's `samples`, or a thread's `bare_samples`. May repeat. */
struct kprf_sample {
    uint64_t address; /* 0 if it was lost to a cap, and only `stack` is known */
    kprf_ref context;
    kprf_ref thread; /* 0 for a thread that the runtime has not met */
    kprf_ref module; /* 0 if it was not known yet: find it by the address */
    uint32_t samples;
    /* Files of the first release end here. */
    kprf_ref stack;   /* see kprf_format/samples.h */
    uint32_t signals; /* that gave its `samples`; one may stand for several */
    /* Files of 0.1 end here. */
    kprf_ref returns; /* the innermost struct kprf_return, or 0 */
    uint32_t reserved;
};

enum kprf_event_source {
    KPRF_EVENT_UNAVAILABLE = 0,
    KPRF_EVENT_PERF = 1,
    KPRF_EVENT_PERF_USER_ONLY = 2, /* the kernel's share is not counted */
    KPRF_EVENT_RUSAGE = 3,
};

/* One event of KPRF_COUNTERS. All are in one section. */
struct kprf_event {
    kprf_ref name;
    kprf_ref reason; /* if unavailable or `gaps`: why, and the remedy */
    uint32_t source; /* enum kprf_event_source */
    uint32_t gaps;   /* threads that could not count it, or not to their end */
    uint32_t scaled; /* nonzero if it was multiplexed, so that counts are estimates */
    uint32_t reserved;
};

/* Events while a context was innermost: one value for each event record. May repeat. */
struct kprf_event_counts {
    kprf_ref context;
    uint32_t reserved;
    uint64_t values[];
};

enum kprf_alloc_source {
    KPRF_ALLOC_MALLOC = 1,
    KPRF_ALLOC_POOL = 2,
    KPRF_ALLOC_TRAP = 3, /* sees no releases, so nothing is known of live bytes */
    KPRF_ALLOC_MMAP = 4, /* anonymous mappings, other than the allocator's */
};

struct kprf_alloc_kind {
    kprf_ref name;
    uint32_t source;   /* enum kprf_alloc_source */
    uint64_t interval; /* mean bytes between samples; 1 is exact */
    uint64_t live_bytes, peak_bytes;
    uint64_t peak_number; /* rises with each new peak */
    /* Files of 0.1 end here. */
    uint64_t peak_tick;
    /* The most that the process had resident, and about how much of that was the runtime's. Of all
     * its kinds, the one with the highest figure has the latest. 0 if unknown. */
    uint64_t resident_bytes, own_bytes;
};

#define KPRF_LARGE_BLOCK (UINT64_C(128) * 1024)
#define KPRF_ALLOC_COUNT_UNIT 256

/* Whose code called the allocator. */
enum kprf_alloc_asker {
    KPRF_ASKER_PROGRAM,
    KPRF_ASKER_LIBRARY, /* libc or the C++ library, which may keep the block or hand it on */
    KPRF_ASKER_LOADER,
};

/* Blocks of one kind and size class from one place. Sampled figures are already weighted.
 * May repeat. */
struct kprf_alloc_site {
    kprf_ref context; /* 0 if none was open */
    kprf_ref thread;
    kprf_ref kind;
    uint32_t large;   /* 1 for blocks of KPRF_LARGE_BLOCK and up */
    uint64_t address; /* in the allocating code, if there is no `context` or `stack` */
    uint64_t count;   /* times KPRF_ALLOC_COUNT_UNIT */
    uint64_t bytes;
    uint64_t live_bytes;
    uint64_t peak_bytes;  /* live at its kind's peak, if `peak_number` is the kind's... */
    uint64_t peak_number; /* ...and otherwise `live_bytes` is */
    /* Files of 0.1 end here. */
    kprf_ref stack; /* the frames below `context`, as a kprf_sample has them */
    uint32_t asker; /* enum kprf_alloc_asker */
};

enum kprf_stat_type {
    KPRF_STAT_TYPE_COUNTER = 1,
    KPRF_STAT_TYPE_GAUGE = 2,
    KPRF_STAT_TYPE_BYTES = 3,
    KPRF_STAT_TYPE_NANOSECONDS = 4,
};

struct kprf_stat_record {
    int64_t value;
    uint32_t id;
    uint32_t type; /* enum kprf_stat_type */
    kprf_ref name;
    uint32_t reserved[11]; /* fills a cache line, as any thread may write `value` */
};

#endif
