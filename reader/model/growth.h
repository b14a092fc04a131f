/* Who holds memory, and how that went over time. */
#ifndef READER_MODEL_GROWTH_H
#define READER_MODEL_GROWTH_H

#include "model/model.h"

#define GROWTH_HOLDERS 6

/* For each context, the nearest at or above it that `wrappers` does not name. The pattern may be
 * NULL. From malloc. */
uint32_t *alloc_owners(const struct profile *profile, const char *wrappers);

struct growth_point {
    uint64_t time_ns; /* since its process started */
    uint64_t bytes;   /* of the whole kind, from the point before until then */
    /* At least so much of that is each holder's: a point names only its largest sites. */
    uint64_t held[GROWTH_HOLDERS];
};

/* One kind's live bytes, in the process where they rose highest. */
struct growth {
    uint32_t process;
    uint32_t holders[GROWTH_HOLDERS]; /* functions, by the most that each held */
    uint32_t holder_count;
    struct growth_point *points; /* by time; from malloc */
    uint32_t point_count;        /* 0 if the profile has no history of the kind */
    uint32_t peak;               /* the highest point */
};

struct growth growth_of(const struct profile *profile, uint32_t kind, const char *wrappers);

#endif
