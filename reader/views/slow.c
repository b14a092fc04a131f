/* `slow`: the slowest calls, and what ran inside them. */
#include "views/slow.h"

#include "views/views.h"

enum status view_slow(const struct profile *profile, const struct options *options, FILE *out)
{
    (void)profile, (void)options, (void)out;
    complain("this profile has no slow calls; record with KPRF_SLOW=5ms");
    return STATUS_FAILED;
}

void slow_write_json(const struct profile *profile, struct json *json)
{
    (void)profile, (void)json;
}
