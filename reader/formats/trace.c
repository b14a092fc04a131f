/* --format trace: Trace Event JSON. */
#include "formats/formats.h"

enum status format_trace(const struct profile *profile, const struct options *options, FILE *out)
{
    (void)profile, (void)options, (void)out;
    complain("this profile has no timeline; record with KPRF_TIMELINE=1M");
    return STATUS_FAILED;
}
