/* pprof's format, for those who choose what it holds. */
#ifndef READER_FORMATS_PPROF_H
#define READER_FORMATS_PPROF_H

#include <stdio.h>

#include "formats/export.h"

struct pprof_type {
    const char *name, *unit;
    uint64_t divisor; /* of its metric's values; 0 for none */
};

struct pprof_shape {
    struct metric_list metrics; /* one may come twice */
    struct pprof_type types[METRIC_COUNT];
    struct pprof_type period_type;
    uint64_t period;
    bool is_moment; /* so it has no duration, which servers take as the mark of a difference */
    bool has_notes; /* as comments, and on stderr */
};

/* `out` must have a descriptor. Complains if it fails. */
bool pprof_write(const struct profile *profile, const struct options *options,
                 const struct pprof_shape *shape, FILE *out);

#endif
