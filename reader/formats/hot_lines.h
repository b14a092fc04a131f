/* Sampled source lines, grouped by function. */
#ifndef READER_FORMATS_HOT_LINES_H
#define READER_FORMATS_HOT_LINES_H

#include "model/model.h"

struct hot_line {
    uint32_t function;
    const char *file; /* NULL if unknown */
    uint32_t line;
    uint64_t cpu_ns;
};

struct hot_lines {
    struct hot_line *items; /* by function, and within one the hottest first */
    uint32_t *starts;       /* a function's run from starts[id] up to starts[id + 1] */
};

struct hot_lines hot_lines_collect(const struct profile *profile);
void hot_lines_free(struct hot_lines *lines);

#endif
