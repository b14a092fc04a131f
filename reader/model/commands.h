/* Which commands of a build or a pipeline took the CPU time, by the kernel's account. */
#ifndef READER_MODEL_COMMANDS_H
#define READER_MODEL_COMMANDS_H

#include <stdbool.h>

#include "kprf_format/bills.h"

struct profile;

/* A process has one, unless kprf 0.1 recorded it. */
struct bill {
    uint32_t process;
    uint32_t flags; /* enum kprf_bill_flag */
    uint64_t before_ns, runtime_ns, children_ns, helpers_ns;
    uint64_t hidden_ns; /* what the runtime cost it in the loader and the kernel */
};

/* One process image's share. The kernel counts from the fork, through every exec. */
struct image_cost {
    uint64_t cpu_ns;           /* from its samples, if it did not finish */
    uint64_t overhead_ns;      /* the part of that which kprf's start and finish took */
    uint64_t unsampled_ns;     /* another part: before and after recording, or all of a brief one */
    uint32_t previous;         /* the image that execed this one, or NO_ID */
    bool is_brief, is_prelude; /* the second: it only led to another image, which has its cost */
};

/* All the runs of one program. */
struct command_cost {
    char *name; /* NULL for the children that kprf did not see */
    uint64_t runs, brief_runs, cpu_ns, overhead_ns, longest_ns, peak_bytes;
    uint32_t costliest; /* a process; NO_ID if there is no name */
};

struct commands {
    struct image_cost *images;  /* by process */
    struct command_cost *items; /* by falling CPU time */
    uint32_t count;
    uint64_t cpu_ns, overhead_ns, brief_runs;
    bool are_several; /* different programs, or so many runs that some were only listed */
};

/* The profile need not be finished. */
struct commands commands_of(const struct profile *profile);
void commands_free(struct commands *commands);

/* The program's name in a process's command line, from malloc. */
char *command_name(const char *line);

/* The top of a tree for a command's paths, which is made if need be. */
uint32_t command_root(struct profile *profile, uint32_t tree, const char *name);

/* Gives the time that no sample could see a leaf, so that a command's paths add up to its CPU time.
 * Before the profile is finished. */
void commands_add_unsampled(struct profile *profile, const struct commands *commands,
                            bool has_roots);

#endif
