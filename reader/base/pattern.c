#include "base/pattern.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static bool part_matches(const char *pattern, const char *text)
{
    return strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0;
}

bool pattern_matches(const char *pattern, const char *text)
{
    if (!text)
        return false;
    bool found = part_matches(pattern, text);
    if (found || !strchr(pattern, ','))
        return found;
    char *parts = copy_text(pattern), *rest = parts;
    while (rest && !found)
        found = part_matches(strsep(&rest, ","), text);
    free(parts);
    return found;
}
