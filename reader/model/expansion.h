/* What the two halves of profile_expand_inlines share. inlining.c divides the contexts, and
 * expansion.c makes the other records follow. */
#ifndef READER_MODEL_EXPANSION_H
#define READER_MODEL_EXPANSION_H

#include "model/indexes.h"
#include "model/sites.h"

#define LONGEST_CHAIN 256

enum weight { BY_CPU, BY_SELF_CPU, BY_SITE_TIME, BY_CALLS, WEIGHTS };

/* A new context that stands for some of an old one. */
struct part {
    uint32_t context;
    double weights[WEIGHTS];
    double time, calls;    /* its settled shares */
    uint64_t self;         /* of the metric that is being divided */
    uint32_t seen_calling; /* the latest old context that samples saw it call, plus 1 */
};

struct old_context {
    uint32_t first_part, part_count, heaviest;
    uint32_t first_spot; /* NO_ID ends the list */
    uint64_t total;      /* without the time that it waited for a CPU */
};

struct new_spot {
    uint32_t next;      /* of its old context */
    uint32_t part;      /* NO_ID until it is known */
    uint32_t innermost; /* the new context of the last inlined call, or else the part's */
};

struct expansion {
    struct profile *profile;
    struct profile old; /* only its contexts and their values */
    struct sites sites;
    struct old_context *contexts;
    struct new_spot *spots;
    uint64_t *spot_totals;
    uint32_t *functions; /* by location; 0 until it is known, and then the id plus 1 */
    struct part *parts;
    uint32_t *part_of; /* by new context */
    uint32_t part_count, part_of_count;
};

/* Hands out an amount in shares that add up to 1, with nothing lost to rounding. */
struct dealer {
    uint64_t amount, dealt;
    double shares;
};

uint64_t dealer_next(struct dealer *dealer, double share, bool is_last);

/* Lists a location's chain, outermost first, and returns its length. */
uint32_t expansion_chain(const struct profile *profile, uint32_t location, uint32_t *chain);

/* The inlined function that a location is in. */
uint32_t expansion_function(struct expansion *expansion, uint32_t id);

/* Once every old context has its parts. */
void expansion_rewrite_records(struct expansion *expansion);

#endif
