/* CPU samples, and the source lines that they hit. */
#include "kprf_format/samples.h"

#include "load/recording/window.h"

static void subtract_sample(void *later, const void *earlier)
{
    struct kprf_sample *now = later;
    const struct kprf_sample *then = earlier;

    TAKE_OFF(now, then, samples);
    TAKE_OFF(now, then, signals);
}

const struct kind spot_kind = {
    .name = "spots",
    .sections = SECTIONS({KPRF_SECTION_SAMPLES, 24, subtract_sample},
                         {KPRF_SECTION_BACKTRACES, 24, NULL}, {KPRF_SECTION_RETURNS, 16, NULL}),
    .read = read_samples,
    KEPT_IN(spots, spot_count),
    .merged_section = 309,
    .fields = FIELDS(ID(spot, tree, tree, KEY), ID(spot, function, function, KEY),
                     ID(spot, context, context, KEY | OPTIONAL),
                     ID(spot, location, location, KEY | OPTIONAL),
                     ID(spot, caller, spot, KEY | OPTIONAL), NUMBER(spot, cpu_ns, SUM)),
};
