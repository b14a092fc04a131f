/* A profile's statistics, the built-in ones and the program's own, summed over its processes. */
#ifndef READER_PRINT_STATISTICS_H
#define READER_PRINT_STATISTICS_H

#include "print/text.h"

struct figure {
    const char *name;
    const char *meaning; /* of a built-in one; NULL for the program's own */
    uint32_t type;       /* enum kprf_stat_type */
    uint32_t id;         /* the program's, in the first process that has it; NO_ID if built in */
    int64_t value;
    int64_t min, max;       /* among the processes... */
    uint32_t process_count; /* ...of which this many have it; 0 if that is not known */
    bool estimated;
    bool only_rises;
    bool is_cleared_by_reset;
};

struct figures {
    struct figure *items;
    uint32_t count;
};

/* Leaves out what was not measured. `pid` is that of --pid, or 0. The names are the profile's,
 * and `items` is from malloc. */
struct figures figures_of(const struct profile *profile, int32_t pid);

enum unit figure_unit(const struct figure *figure);

/* A value in the figure's unit, for people. */
struct short_text figure_text(const struct figure *figure, int64_t value);

#endif
