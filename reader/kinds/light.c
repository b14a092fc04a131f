/* What `light` mode adds to the contexts: times that samples divide, and count-only calls. */
#include "load/recording/window.h"

static void divide_times(struct recording *recording)
{
    if (divides_time(recording))
        read_light_times(recording);
}

const struct kind light_time_kind = {.read = divide_times};

static void subtract_count(void *later, const void *earlier)
{
    *(kprf_count *)later = minus(*(kprf_count *)later, *(const kprf_count *)earlier);
}

const struct kind count_kind = {
    .sections = SECTIONS({KPRF_SECTION_COUNTED, 8, NULL}, {KPRF_SECTION_COUNTS, 8, subtract_count}),
    .read = read_counts,
};
