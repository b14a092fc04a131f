/* pprof profiles with the sample types that Go's servers give, which collectors know. */
#ifndef FRONT_SERVE_PROFILES_H
#define FRONT_SERVE_PROFILES_H

#include "formats/pprof.h"

/* Each fails, with what to do about it, if the profile lacks the figures. */
typedef bool shaper(struct pprof_shape *shape, const struct profile *profile,
                    struct problem *problem);
shaper shape_cpu, shape_heap, shape_allocations;

#endif
