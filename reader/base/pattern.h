/* The patterns of --name, --module, --thread and their like. */
#ifndef READER_BASE_PATTERN_H
#define READER_BASE_PATTERN_H

#include <stdbool.h>

/* True if the text is the pattern, or matches all of it as a glob, or does either for one of
 * its comma-separated parts. A NULL text matches nothing. */
bool pattern_matches(const char *pattern, const char *text);

#endif
