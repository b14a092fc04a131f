#include "print/left_alone.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "kprf_format/notices.h"
#include "names/demangle.h"

bool left_alone_is_notice(const char *warning)
{
    const char *module = strstr(warning, " (");

    return strncmp(warning, KPRF_NOTICE_LEFT_ALONE, strlen(KPRF_NOTICE_LEFT_ALONE)) == 0 &&
           module && module >= warning + strlen(KPRF_NOTICE_LEFT_ALONE) && strstr(module, "): ");
}

static struct left_alone read_notice(const char *notice)
{
    const char *start = notice + strlen(KPRF_NOTICE_LEFT_ALONE);
    const char *module = strstr(start, " (") + strlen(" ("),
               *reason = strstr(module, "): ") + strlen("): ");
    char *symbol = format_text("%.*s", (int)(module - strlen(" (") - start), start);
    struct left_alone left = {demangle(symbol, NAME_WITH_PARAMETERS),
                              format_text("%.*s", (int)(reason - strlen("): ") - module), module),
                              format_text("%.*s", (int)strcspn(reason, "."), reason)};

    free(symbol);
    return left;
}

struct left_alone *left_alone_list(const struct profile *profile)
{
    struct left_alone *list = allocate(profile->warning_count + 1U, sizeof *list), *end = list;

    for (uint32_t i = 0; i < profile->warning_count; i++)
        if (left_alone_is_notice(profile->warnings[i]))
            *end++ = read_notice(profile->warnings[i]);
    return list;
}

void left_alone_free(struct left_alone *list)
{
    for (struct left_alone *left = list; left->name; left++) {
        free(left->name);
        free(left->module);
        free(left->reason);
    }
    free(list);
}
