/* What threads waited for. */
#ifndef READER_MODEL_WAITS_H
#define READER_MODEL_WAITS_H

#include "model/id_maps.h"

struct profile;

/* All zero in a profile that has none. */
struct waits {
    uint32_t count;
};

/* The steps of profile_add: first name what the sum must keep, then copy. */
void waits_want(const struct profile *part, struct id_maps *maps);
void waits_add(struct profile *sum, const struct profile *part, const struct id_maps *maps);

/* Finishing renumbers the contexts; `new_ids` is indexed by the old ones. */
void waits_renumber_contexts(struct profile *profile, const uint32_t *new_ids);

/* The last step of profile_finish. */
void waits_finish(struct profile *profile);
void waits_free(struct profile *profile);

#endif
