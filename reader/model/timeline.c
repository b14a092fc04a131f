#include "model/timeline.h"

#include "model/build.h"

void timeline_want(const struct profile *part, struct id_maps *maps)
{
    (void)part, (void)maps;
}

void timeline_add(struct profile *sum, const struct profile *part, const struct id_maps *maps)
{
    (void)sum, (void)part, (void)maps;
}

void timeline_renumber_contexts(struct profile *profile, const uint32_t *new_ids)
{
    (void)profile, (void)new_ids;
}

void timeline_finish(struct profile *profile)
{
    (void)profile;
}

void timeline_free(struct profile *profile)
{
    (void)profile;
}
