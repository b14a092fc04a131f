/* What the steps of loading a recording share. model/kinds.h has their order. */
#ifndef READER_LOAD_RECORDING_RECORDING_H
#define READER_LOAD_RECORDING_RECORDING_H

#include "base/lookup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/spans.h"
#include "kprf_format/waits.h"
#include "load/recording/records.h"
#include "names/binary.h"
#include "names/nesting.h"

/* The file gives the cost of hooks in thousandths of a tick. */
#define MILLITICKS 1000

/* Where a context record's measures go. One below a cut has a function and no context; one with
 * no function of its own has its parent's place, and at the top only a tree. */
struct place {
    uint32_t tree; /* NO_ID if the record cannot be used */
    uint32_t context, function;
};

/* A module as it was loaded once. */
struct mapping {
    const struct kprf_module *record;
    uint32_t module;
    bool has_instrumented, has_unnamed; /* functions */
    bool was_opened;
    uint64_t file_size, file_time; /* as in its record, which may be too old to have them */
    struct binary *binary;
    struct spans symbols;   /* stored ones, at ELF addresses; each item is a name */
    struct lookup families; /* of the stored symbols; see clones.c */
    struct lookup inlined;  /* count-only functions, by the stem of their symbol */
    struct nesting nesting;
};

/* A compiler may split f into a head, which keeps the name, and f.part.0, which has hooks of its
 * own. Both are one function here, and the head calling the part is no new call. */
struct piece {
    bool is_part;
    bool continues_calls, begins_calls; /* as a part: called by its head, or by anything else */
};

/* How a context record stands to those above it. */
struct lineage {
    uint32_t timed;       /* the nearest record with ticks of its own, from this one up; or NO_ID */
    uint32_t timed_above; /* likewise, from its parent up */
    bool is_unsure;       /* count-only frames may be missing somewhere above it */
};

/* Samples that are to divide measured time. */
struct sampled {
    uint32_t anchor; /* the context record that was open, or NO_ID */
    struct place place;
    uint64_t samples;
    uint32_t signals; /* 0 if unknown */
};

struct recording {
    struct profile *profile;
    const struct options *options;
    struct problem *problem;
    bool is_refused; /* for that problem */
    struct records records;

    const struct kprf_process *process; /* points at the copy, which has every field */
    struct kprf_process process_copy;
    uint64_t ticks_per_second;
    uint64_t end_tick;

    /* By the index of a record. */
    struct mapping *mappings;
    uint32_t *functions;
    struct piece *pieces;                 /* by function record, too */
    uint32_t *trees;                      /* a thread's id in the profile is its tree's too */
    struct machine_frame *machine_frames; /* private to backtraces.c */
    struct code_frame *code_frames;       /* private to locations.c */
    struct place *places;
    struct lineage *lineages;
    bool *continues; /* a context record of a part, which goes on with the call that its parent
                        began */

    uint32_t *top_down; /* all context records, each after its parent */
    struct sampled *sampled;
    uint32_t sampled_count;
    struct kprf_life *lives; /* by tree, summed */
    uint32_t life_count;

    struct mapping generated;      /* has no record until some such code has a name */
    struct spans loaded, unloaded; /* each item is a mapping */
    struct lookup by_address;      /* functions, by module and ELF address */
    uint64_t *pooled_calls;        /* by tree: those that threads have counted already; or NULL */
    uint32_t stranger_tree;        /* for threads that the runtime never met; or NO_ID */
};

static inline uint64_t ns_of(const struct recording *recording, uint64_t ticks)
{
    return scale(ticks, NS_PER_SECOND, recording->ticks_per_second);
}

static inline uint64_t samples_ns(const struct recording *recording, uint64_t samples)
{
    return scale(samples, recording->process->sample_period_ns, 1);
}

/* Whether samples divide the time of timed calls. */
static inline bool divides_time(const struct recording *recording)
{
    return recording->process->mode == KPRF_MODE_LIGHT &&
           recording->profile->time_basis == TIME_WALL;
}

/* Converts a series of durations so that no rounding is lost from their sum. */
struct running_sum {
    uint64_t ticks, ns;
};

static inline uint64_t next_ns(const struct recording *recording, struct running_sum *sum,
                               uint64_t ticks)
{
    uint64_t before = sum->ns;

    sum->ticks = plus(sum->ticks, ticks);
    sum->ns = ns_of(recording, sum->ticks);
    return sum->ns - before;
}

static inline const struct kprf_hook_cost *hook_cost_of(const struct recording *recording,
                                                        const struct kprf_context *context)
{
    bool fentry = context->flags & KPRF_CONTEXT_FENTRY;

    return &recording->process->hook_cost[fentry ? KPRF_HOOKS_FENTRY : KPRF_HOOKS_CYG];
}

/* process.c */
bool read_process(struct recording *recording);
void warn_of_limits(struct recording *recording);
/* The latest moment of which the file tells. */
uint64_t last_known_tick(const struct recording *recording);
/* When the image was copied, on the process's own clock. */
uint64_t tick_of_copy(const struct kprf_process *process, const struct image *image);
/* The runtime has its counter's rate from its first moments only. */
uint64_t refined_rate(const struct kprf_process *process, const struct image *image);

/* code.c */
void read_modules(struct recording *recording);
void read_functions(struct recording *recording);
struct mapping *mapping_at(struct recording *recording, kprf_ref module, uint64_t address);
struct binary *binary_of(struct recording *recording, struct mapping *mapping);
/* These take ELF addresses, and a NULL mapping. */
bool symbol_at(struct recording *recording, struct mapping *mapping, uint64_t address,
               struct symbol *symbol);
/* The function known so far that a symbol is, or is a part or copy of; or NO_ID. */
uint32_t function_of_symbol(struct recording *recording, struct mapping *mapping,
                            const struct symbol *symbol);
/* The function that starts at an address which no symbol covers. Adds it if it is new. */
uint32_t function_without_symbol(struct recording *recording, struct mapping *mapping,
                                 uint64_t address);
/* A row for what is no code, such as "[unknown callers]". */
uint32_t add_placeholder(struct recording *recording, const char *name, uint32_t flags);
/* Adds an uninstrumented function: with no symbol, one that stands for the whole module. */
uint32_t add_uninstrumented(struct recording *recording, struct mapping *mapping,
                            const struct symbol *symbol);

/* locations.c. The first gives the place of a run-time address within that function, or NO_ID. The
 * hook of an inlined callee lies in that callee, which is then left out of the chain. */
uint32_t location_at(struct recording *recording, kprf_ref module, uint64_t address,
                     uint32_t function, bool is_in_callee);
void add_sample_spots(struct recording *recording, struct place place,
                      const struct kprf_sample *sample);

/* generated.c. The name must live as long as the recording. */
void add_generated(struct recording *recording, uint64_t address, uint64_t size, const char *name);
void read_perf_map(struct recording *recording);

/* clones.c: returns the symbol of the function that this one is a compiler's copy or part of, or
 * else the same one. */
struct symbol origin_of(struct recording *recording, struct mapping *mapping, struct symbol symbol);

/* threads.c */
void read_threads(struct recording *recording);
uint32_t tree_of_thread(struct recording *recording, kprf_ref thread);
void read_stacks(struct recording *recording);
void total_threads(struct recording *recording);

/* tree.c */
bool read_tree(struct recording *recording);
bool has_own_function(const struct kprf_context *context);
struct place place_of(struct recording *recording, kprf_ref context);
void charge_place(struct recording *recording, struct place place, enum metric metric,
                  uint64_t amount);

/* times.c */
void read_times(struct recording *recording);
/* How long a context's open call has lasted. */
uint64_t open_ticks(struct recording *recording, const struct cursor *context);
/* Notes how many calls of a function were timed, and what their hooks cost it. */
void charge_hooks(struct recording *recording, struct place place,
                  const struct kprf_hook_cost *cost, uint64_t timed, uint64_t untimed);

/* cuts.c */
void read_cut_times(struct recording *recording);

/* samples.c */
void read_samples(struct recording *recording);

/* light_times.c, in place of read_times. Needs the samples and the threads' lives. */
void read_light_times(struct recording *recording);

/* counts.c. Needs every path that there will be. */
void read_counts(struct recording *recording);

/* inlined.c */
void note_inlined(struct recording *recording, struct mapping *mapping, uint32_t function);
bool is_counted_inline(const struct recording *recording, uint32_t function);
/* The runtime cannot tell which of these is open in its host. So once the hosts are read, this
 * corrects the caller of an arc from one, or marks it as doubtful. */
void read_inlining_hosts(struct recording *recording);
void find_inlined_caller(struct recording *recording, struct mapping *mapping, bool is_inlined,
                         struct arc *arc);
/* Goes on from a machine frame's place to the count-only functions inlined at a run-time address.
 */
struct place place_of_inlined(struct recording *recording, struct place place,
                              struct mapping *mapping, uint64_t address);

/* backtraces.c */
void expect_backtraces(struct recording *recording);
/* Whether two symbols differ only in a compiler's suffixes. False if either is NULL. */
bool same_stem(const char *symbol, const char *other);
struct place leaf_under(struct recording *recording, struct place place, uint32_t function);
/* Where a chain of struct kprf_backtrace ends, when `place` is the innermost open context. */
struct place place_of_backtrace(struct recording *recording, struct place place,
                                kprf_ref innermost);
/* The same for a wait, whose own frames are not shown, but those of a signal handler are. */
struct place place_of_handler(struct recording *recording, struct place place, kprf_ref innermost);
/* Where code at a run-time address belongs, when `place` is the innermost open context. */
struct place place_of_code(struct recording *recording, struct place place, struct mapping *mapping,
                           uint64_t address);

/* timeline.c */
void read_timeline(struct recording *recording);

#endif
