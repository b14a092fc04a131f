/* The latest calls of each thread, and the slowest ones. */
#ifndef READER_MODEL_TIMELINE_H
#define READER_MODEL_TIMELINE_H

#include "model/id_maps.h"

struct profile;

/* All zero in a profile that has none. */
struct timeline {
    uint32_t count;
};

/* The steps of profile_add: first name what the sum must keep, then copy. */
void timeline_want(const struct profile *part, struct id_maps *maps);
void timeline_add(struct profile *sum, const struct profile *part, const struct id_maps *maps);

/* Finishing renumbers the contexts; `new_ids` is indexed by the old ones. */
void timeline_renumber_contexts(struct profile *profile, const uint32_t *new_ids);

/* The last step of profile_finish. */
void timeline_finish(struct profile *profile);
void timeline_free(struct profile *profile);

#endif
