/* As fnmatch, which may call malloc. */
#ifndef KPRF_GLOB_H
#define KPRF_GLOB_H

#include <stdbool.h>

#define GLOB_SPECIALS "*?[\\"

/* Knows *, ?, [a-z], [!a-z] and backslash escapes. */
bool glob_matches(const char *glob, const char *text);

#endif
