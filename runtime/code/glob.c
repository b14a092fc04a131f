#include "code/glob.h"

#include <string.h>

static bool set_has(const char *set, const char *end, char letter)
{
    for (; set < end; set++) {
        bool is_range = set + 2 < end && set[1] == '-';
        if (letter >= set[0] && letter <= set[is_range ? 2 : 0])
            return true;
        set += is_range ? 2 : 0;
    }
    return false;
}

/* The rest of the glob if its first element matches `letter`; otherwise NULL. */
static const char *match_one(const char *glob, char letter)
{
    if (*glob == '[') {
        bool negated = glob[1] == '!' || glob[1] == '^';
        const char *set = glob + 1 + negated, *end = *set ? strchr(set + 1, ']') : NULL;
        if (end)
            return set_has(set, end, letter) != negated ? end + 1 : NULL;
    }
    if (*glob == '\\' && glob[1])
        return glob[1] == letter ? glob + 2 : NULL;
    return *glob == '?' || *glob == letter ? glob + 1 : NULL;
}

bool glob_matches(const char *glob, const char *text)
{
    const char *after_star = NULL, *star_text = NULL;

    while (*text) {
        const char *rest;
        if (*glob == '*') {
            after_star = ++glob;
            star_text = text;
        } else if ((rest = match_one(glob, *text))) {
            glob = rest;
            text++;
        } else if (after_star) {
            glob = after_star;
            text = ++star_text;
        } else {
            return false;
        }
    }
    return glob[strspn(glob, "*")] == '\0';
}
