/* A set of names and globs, as users write them. All zeros is an empty one. */
#ifndef KPRF_PATTERNS_H
#define KPRF_PATTERNS_H

#include "base/map.h"

struct patterns {
    struct glob *globs;
    struct map literals;
};

INLINE bool patterns_exist(const struct patterns *set)
{
    return set->globs || set->literals.count;
}

/* The text as it stands, such as a region's name. */
bool patterns_match(const struct patterns *set, const char *name);

/* The rest need the write lock. */

/* Also matches a C++ symbol's plain name, and the function that a clone was made from. */
bool patterns_match_symbol(const struct patterns *set, const char *symbol);

/* Globs, separated by commas. */
void patterns_add_list(struct patterns *set, const char *globs);
/* Returns 0 or an errno value. */
int patterns_add_file(struct patterns *set, const char *path);

#endif
