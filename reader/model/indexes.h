/* What a profile needs besides its data, to find what it has already. Private to model/. */
#ifndef READER_MODEL_INDEXES_H
#define READER_MODEL_INDEXES_H

#include "base/lookup.h"
#include "model/kind.h"

struct context_links {
    uint32_t first_child, next_sibling;
    uint32_t overflow; /* the table of its children that are not listed; or NO_ID */
};

struct profile_indexes {
    struct lookup texts;
    /* The rest goes when the profile is finished. */
    struct lookup by_key[KINDS + 1]; /* of the contexts, those at the top; trees by name */
    struct lookup *overflows;
    uint32_t overflow_count;
    struct context_links *links;
    uint32_t context_capacity;
};

/* For a kind that is KEPT_IN an array. */
void *record_in(const struct profile *profile, const struct kind *kind, uint32_t id);

/* These two empty the profile of some records, so that they can be added anew. The first returns
 * them from malloc. The second leaves the contexts and their values in a blank profile. */
void *profile_take_records(struct profile *profile, enum kind_id kind);
void profile_take_contexts(struct profile *profile, struct profile *taken);

/* Gives every record that names a context the context's new id. */
void profile_follow_contexts(struct profile *profile, const uint32_t *ids);

/* All of profile_finish but the names. */
void profile_total_functions(struct profile *profile);

/* Sets the derived names of all functions. */
void profile_name_functions(struct profile *profile);

/* Renumbers the contexts depth first, and sets `depth`, `end` and the totals. */
void profile_order_contexts(struct profile *profile);

#endif
