#include <stdlib.h>
#include <string.h>

#include "base/problem.h"
#include "front.h"

bool parse_seconds(const char *text, double *seconds)
{
    char *unit;

    *seconds = strtod(text, &unit);
    if (strcmp(unit, "ms") == 0)
        *seconds /= 1000;
    else if (strcmp(unit, "m") == 0)
        *seconds *= 60;
    else if (*unit && strcmp(unit, "s") != 0)
        *seconds = 0;
    if (*seconds > 0 && *seconds <= LONGEST_SECONDS)
        return true;
    complain("'%s' is not a number of seconds, such as 5, 0.5 or 200ms", text);
    return false;
}
