#include "record/mode.h"

#include "base/config.h"

/* Timing this many calls costs about as much as making a function count-only. */
#define REVIEW_AFTER 256

struct mode mode;

void mode_choose(void)
{
    mode.reads_clock = config.mode != KPRF_MODE_COUNT;
    mode.demotes = config.mode == KPRF_MODE_LIGHT;
    if (mode.demotes)
        mode.review_after = config.light_after ? (uint32_t)config.light_after : REVIEW_AFTER;
}
