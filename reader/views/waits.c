/* `waits`: what threads waited for. */
#include "views/waits.h"

#include "views/views.h"

enum status view_waits(const struct profile *profile, const struct options *options, FILE *out)
{
    (void)profile, (void)options, (void)out;
    complain("this profile has no waits; record with KPRF_WAITS=1");
    return STATUS_FAILED;
}

void waits_write_json(const struct profile *profile, struct json *json)
{
    (void)profile, (void)json;
}

void waits_print_beside_work(const struct profile *profile, const struct options *options,
                             FILE *out)
{
    (void)profile, (void)options, (void)out;
}
