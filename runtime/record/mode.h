/* What KPRF_MODE means for the hooks. It is settled once, before the first lane is made. */
#ifndef KPRF_MODE_H
#define KPRF_MODE_H

#include "base/arch.h"

extern HIDDEN struct mode {
    bool reads_clock;
    /* Hot, short functions turn count-only. Only then is the table of sites kept, and only then
     * can a call's path have frames that the lane lacks. */
    bool demotes;
    uint32_t review_after; /* so many timed calls, if it does */
} mode;

void mode_choose(void);

#endif
