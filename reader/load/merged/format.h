/* The sections of a KPRF_CONTENT_MERGED file: a frozen copy of the model's fields that are not
 * derived. docs/format-merged.md explains each. Records may grow only at their end. */
#ifndef READER_LOAD_MERGED_FORMAT_H
#define READER_LOAD_MERGED_FORMAT_H

#include <stddef.h>
#include <zlib.h>

#include "kprf_format.h"

/* A file has at most one section of each. Records name each other by their index in it, with
 * UINT32_MAX for none. */
enum merged_kind {
    MERGED_SUMMARY = KPRF_SECTION_FIRST_MERGED,
    MERGED_WARNINGS,
    MERGED_MODULES,
    MERGED_SEGMENTS,
    MERGED_PROCESSES,
    MERGED_STATISTICS,
    MERGED_EVENTS,
    MERGED_ALLOC_KINDS,
    MERGED_FUNCTIONS,
    MERGED_BINS,
    MERGED_THREADS,
    MERGED_FRAMES,
    MERGED_CONTEXTS,
    MERGED_EVENT_VALUES,
    MERGED_LOOSE_VALUES,
    MERGED_HOT_LINES,
    MERGED_ALLOC_SITES,
    MERGED_TEXTS, /* 8-byte records; a text starts at one and ends with NUL */
    /* Files of the first release lack the rest, and a writer leaves out those that are empty. */
    MERGED_FIRST_OPTIONAL,
    MERGED_TIMINGS = MERGED_FIRST_OPTIONAL,
    MERGED_TIMING_BINS,
    MERGED_FIRST_OF_WAITS = 280,    /* eight kinds; see waits.h */
    MERGED_FIRST_OF_TIMELINE = 288, /* eight kinds; see timeline.h */
    MERGED_KINDS_END = 296,
};
#define MERGED_KINDS (MERGED_KINDS_END - MERGED_SUMMARY)

/* A text's place among all texts, from 0. */
typedef uint32_t merged_text;

/* Only one field may name a longer text, so that a small file cannot ask for much work. */
#define MERGED_LONGEST_SHARED_TEXT 1024

enum merged_metric {
    MERGED_CALLS,
    MERGED_TIME,
    MERGED_RAW_TIME,
    MERGED_CPU,
    MERGED_PLAIN_METRICS,
    MERGED_FIRST_EVENT = 256, /* plus the event's index */
};

enum merged_summary_flag {
    MERGED_HAS_RANGES = 1 << 0,
    MERGED_PARTIAL = 1 << 1,
    /* The fields that the first release lacks are filled, and timings replace the functions'
       spreads. */
    MERGED_EXTENDED = 1 << 2,
};

struct merged_summary {
    uint32_t time_basis;
    uint32_t flags;    /* enum merged_summary_flag */
    uint32_t recorded; /* a bit for each plain metric */
    uint32_t reserved;
    uint64_t lost_calls, lost_contexts, lost_samples, lost_allocations;
};

struct merged_warning {
    merged_text text;
    uint32_t reserved;
};

struct merged_module {
    merged_text path, build_id;
    uint32_t flags;
    uint32_t reserved;
    uint64_t bias;
};

struct merged_segment {
    uint32_t module, permissions;
    uint64_t address, size, file_offset;
};

struct merged_process {
    merged_text input, command, host;
    int32_t pid, parent_pid, rank;
    uint32_t state, mode, clock, flags;
    uint64_t run_id, birth, start_unix_ns, elapsed_ns, ticks_per_second;
    uint64_t sample_period_ns, samples_saved, samples_unique, samples_dropped, sample_collisions;
    struct kprf_hook_cost hook_cost_ps;
    struct kprf_usage usage;
    /* Files of the first release end here. */
    uint32_t traits;
    uint32_t reserved;
};
_Static_assert(offsetof(struct merged_process, traits) == 200,
               "the parts of a process must not grow");

struct merged_statistic {
    merged_text name;
    uint32_t process, id, type;
    int64_t value;
};

struct merged_event {
    merged_text name, reason;
    uint32_t source;
    uint16_t gaps, scaled;
};

struct merged_alloc_kind {
    merged_text name;
    uint32_t source;
    uint64_t interval, live_bytes, peak_bytes;
};

#define MERGED_RANGES 5

struct merged_range {
    uint64_t min, max;
    uint32_t min_process, max_process;
};

/* It owns the next `bin_count` bins. */
struct merged_function {
    merged_text symbol, file;
    uint32_t line, module, flags, process_count, bin_count;
    uint16_t measured, incomplete;
    uint64_t address, hook_ns, saving_ns;
    uint64_t min, max, self_min, self_max;
    struct merged_range ranges[MERGED_RANGES];
    /* Files of the first release end here. */
    merged_text twins;
    uint32_t reserved;
};

/* It owns the next `bin_count` bins of MERGED_TIMING_BINS. */
struct merged_timing {
    uint32_t tree, function, bin_count;
    uint16_t measured, incomplete;
    uint64_t calls;
    uint64_t min, max, self_min, self_max;
};

struct merged_bin {
    uint64_t ns, calls;
};

/* It owns the next `stack_depth` frames. Trees are numbered in the order of their first threads. */
struct merged_thread {
    merged_text name;
    uint32_t process, tree;
    int32_t tid;
    uint32_t state, thread_count, stack_depth;
    uint32_t reserved;
    uint64_t calls, total_ns, raw_total_ns, overhead_ns, sleep_ns, cpu_ns;
    uint64_t max_depth, max_stack_bytes, overflows, unwinds, stack_switches;
    /* Files of the first release end here. */
    uint64_t running_ns, blocked_ns, preempted_ns;
};

struct merged_frame {
    uint32_t function;
    uint32_t reserved;
};

struct merged_context {
    uint32_t parent, function, tree, flags;
    uint64_t self[MERGED_PLAIN_METRICS];
};

struct merged_event_value {
    uint32_t context, event;
    uint64_t self;
};

struct merged_loose_value {
    uint32_t tree, function;
    uint32_t metric; /* enum merged_metric */
    uint32_t reserved;
    int64_t self;
    uint64_t total, calls_made;
};

struct merged_hot_line {
    uint32_t tree, function;
    merged_text file;
    uint32_t line;
    uint64_t cpu_ns;
};

struct merged_alloc_site {
    uint32_t tree, function, context, kind, large;
    uint32_t reserved;
    uint64_t count, bytes, peak_bytes, leaked_bytes;
};

/* The fields that the model and the file hold alike, for use in either's initializer. */
/* clang-format off */
#define SAME(field) .field = from->field
#define MODULE_FIELDS SAME(flags), SAME(bias)
#define SEGMENT_FIELDS SAME(module), SAME(permissions), SAME(address), SAME(size), SAME(file_offset)
#define PROCESS_FIELDS                                                                           \
    SAME(pid), SAME(parent_pid), SAME(rank), SAME(state), SAME(mode), SAME(clock), SAME(flags),  \
    SAME(run_id), SAME(birth), SAME(start_unix_ns), SAME(elapsed_ns), SAME(ticks_per_second),    \
    SAME(sample_period_ns), SAME(samples_saved), SAME(samples_unique), SAME(samples_dropped),    \
    SAME(sample_collisions), SAME(hook_cost_ps), SAME(usage), SAME(traits)
#define STATISTIC_FIELDS SAME(process), SAME(id), SAME(type), SAME(value)
#define EVENT_FIELDS SAME(source), SAME(gaps), SAME(scaled)
#define ALLOC_KIND_FIELDS SAME(source), SAME(interval), SAME(live_bytes), SAME(peak_bytes)
#define FUNCTION_FIELDS                                                                          \
    SAME(line), SAME(module), SAME(flags), SAME(process_count), SAME(address), SAME(hook_ns),    \
    SAME(saving_ns)
#define SPREAD_FIELDS                                                                            \
    SAME(measured), SAME(incomplete), SAME(min), SAME(max), SAME(self_min), SAME(self_max)
#define RANGE_FIELDS SAME(min), SAME(max), SAME(min_process), SAME(max_process)
#define THREAD_FIELDS                                                                            \
    SAME(process), SAME(tree), SAME(tid), SAME(state), SAME(thread_count), SAME(stack_depth),    \
    SAME(calls), SAME(total_ns), SAME(raw_total_ns), SAME(overhead_ns), SAME(sleep_ns),          \
    SAME(cpu_ns), SAME(max_depth), SAME(max_stack_bytes), SAME(overflows), SAME(unwinds),        \
    SAME(stack_switches), SAME(running_ns), SAME(blocked_ns), SAME(preempted_ns)
#define LOOSE_VALUE_FIELDS SAME(tree), SAME(function), SAME(self), SAME(total), SAME(calls_made)
#define HOT_LINE_FIELDS SAME(tree), SAME(function), SAME(line), SAME(cpu_ns)
#define ALLOC_SITE_FIELDS                                                                        \
    SAME(tree), SAME(function), SAME(context), SAME(kind), SAME(large), SAME(count),             \
    SAME(bytes), SAME(peak_bytes), SAME(leaked_bytes)
/* clang-format on */

/* What a section's `owner` holds. */
static inline uint32_t merged_checksum(const void *records, uint64_t size)
{
    return size ? (uint32_t)crc32_z(0, records, size) : 0;
}

#endif
