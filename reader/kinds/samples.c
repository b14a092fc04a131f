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

const struct kind hot_line_kind = {
    .name = "hot lines",
    .sections = SECTIONS({KPRF_SECTION_SAMPLES, 24, subtract_sample},
                         {KPRF_SECTION_BACKTRACES, 24, NULL}, {KPRF_SECTION_RETURNS, 16, NULL}),
    .read = read_samples,
    KEPT_IN(hot_lines, hot_line_count),
    .merged_section = 271,
    .fields = FIELDS(ID(hot_line, tree, tree, KEY), ID(hot_line, function, function, KEY),
                     TEXT(hot_line, file, KEY | OPTIONAL), NUMBER(hot_line, line, KEY),
                     NUMBER(hot_line, cpu_ns, SUM)),
};
