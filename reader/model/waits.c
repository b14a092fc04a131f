#include "model/waits.h"

#include "model/build.h"

void waits_want(const struct profile *part, struct id_maps *maps)
{
    (void)part, (void)maps;
}

void waits_add(struct profile *sum, const struct profile *part, const struct id_maps *maps)
{
    (void)sum, (void)part, (void)maps;
}

void waits_renumber_contexts(struct profile *profile, const uint32_t *new_ids)
{
    (void)profile, (void)new_ids;
}

void waits_finish(struct profile *profile)
{
    (void)profile;
}

void waits_free(struct profile *profile)
{
    (void)profile;
}
