/* A set of names and globs, as users write them in one variable.
 *
 * No pattern fails silently: each has a notice in the profile, which every report shows, until
 * something matches it. A new variable needs only a set with its two texts. */
#ifndef KPRF_PATTERNS_H
#define KPRF_PATTERNS_H

#include "base/map.h"

struct pattern {
    struct pattern *next; /* in the order of writing, over all sets */
    const struct patterns *set;
    struct kprf_notice *notice;
    uint64_t bit;        /* in what patterns_foresee returns; a long list shares them */
    const char *modules; /* what follows its "@", or NULL */
    bool is_foreseen, is_used, is_said;
    bool is_elsewhere; /* see patterns_aim() */
    char text[];       /* as written */
};

struct patterns {
    const char *variable;
    const char *lack;   /* ends the sentence `VARIABLE: "PATTERN" matches no ` */
    const char *suffix; /* what the user wrote after each pattern, or NULL */
    struct glob *globs;
    struct map literals;
    uint32_t count;
    bool names_modules; /* a pattern may end in @MODULE */
};

INLINE bool patterns_exist(const struct patterns *set)
{
    return set->count;
}

/* Returns a pattern that matches the text as it stands, such as a region's name, or NULL. All that
 * match count as used. Needs the read lock. */
const struct pattern *patterns_match(const struct patterns *set, const char *name);

/* The rest need the write lock. */

/* Also matches a C++ symbol's plain name, and the function that a clone was made from. */
const struct pattern *patterns_match_symbol(const struct patterns *set, const char *symbol);

/* For a match that may come to nothing. The first returns the bits of the patterns that match, all
 * below 1 << PATTERN_BITS, and the second counts those as used. */
#define PATTERN_BITS 60
uint64_t patterns_foresee(const struct patterns *set, const char *symbol);
void patterns_use(const struct patterns *set, uint64_t bits);

/* Keeps the searches that follow to the patterns that are meant for the module at this path, and
 * returns whether there are any. `takes_bare` says if those that name no module are. */
bool patterns_aim(const struct patterns *set, const char *path, bool takes_bare);

/* For a match that was made elsewhere. NULL if the set has no pattern that is written so. */
const struct pattern *patterns_foresee_text(const struct patterns *set, const char *text);

/* Globs, separated by commas. */
void patterns_add_list(struct patterns *set, const char *globs);
/* Returns 0 or an errno value. */
int patterns_add_file(struct patterns *set, const char *path);

/* The first of all sets' patterns. */
struct pattern *patterns_first(void);

/* Writes the sentence that says that the pattern matched nothing. */
void pattern_describe(const struct pattern *pattern, char *text, size_t size);

/* Says on standard error, once, which patterns of the set match no name at all. */
void patterns_say_unknown(const struct patterns *set);

#endif
