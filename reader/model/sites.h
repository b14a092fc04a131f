/* The counted calls from one function to another, by the location that made them. */
#ifndef READER_MODEL_SITES_H
#define READER_MODEL_SITES_H

#include "model/model.h"

struct site {
    uint32_t caller, callee, tree, location;
    uint32_t host; /* as in struct arc */
    uint64_t calls;
    uint64_t ns; /* of those that were timed */
};

/* By caller, then callee, then tree. */
struct sites {
    struct site *items; /* from malloc, unless this is a part of another list */
    uint32_t count;
};

/* Only those of callees whose every call has its arc, and no callbacks. */
struct sites sites_collect(const struct profile *profile);

struct sites sites_between(struct sites all, uint32_t caller, uint32_t callee, uint32_t tree);

struct site sites_sum(struct sites sites);

#endif
