/* Count-only calls have exact counts but no paths, so the reader splits them among paths. */
#ifndef READER_LOAD_RECORDING_SPLITS_H
#define READER_LOAD_RECORDING_SPLITS_H

#include "load/recording/recording.h"

/* The count-only calls from one function to another, in one tree. */
struct pair {
    uint32_t tree, callee;
    uint32_t caller; /* NO_ID at the top */
    bool is_sure;    /* of the caller */
    uint64_t calls;  /* may be 0, as in a window; the pair then only shows the way to others */
};

/* Gives each pair's calls to the paths that end in that pair, and makes a path if none does. It
 * reorders the pairs. Needs every other path that there will be. */
void split_pairs(struct recording *recording, struct pair *pairs, uint32_t count);

/* What a split goes by. Each is by context. These are in counts.c. */
struct evidence {
    uint64_t *cpu_ns;  /* at and below it, less that of calls of the same function within it */
    uint64_t *trust;   /* in its timed calls as a guide to the rest */
    bool *is_uncalled; /* it was used, and has no timed call */
};

struct evidence evidence_gather(const struct profile *profile);
void evidence_free(struct evidence *evidence);

/* `timed_calls` are those of all the paths that share the count. */
uint64_t evidence_weight(const struct recording *recording, const struct evidence *evidence,
                         uint32_t context, uint64_t timed_calls);

/* A count that is being handed out. */
struct portions {
    uint64_t calls, weight;
    uint32_t uncalled_paths;
    uint64_t weight_served, calls_served;
};

/* A path that was seen had a call. The rest go by weight, and rounding loses none. */
uint64_t portions_serve(struct portions *portions, uint64_t weight, bool is_uncalled);

#endif
