/* With KPRF_MODE=off, takes the hooks out of the code wherever they are called often. */
#ifndef KPRF_SHED_H
#define KPRF_SHED_H

#include "record/lane.h"

#define SHED_BITS 12

extern HIDDEN uint8_t shed_hits[1 << SHED_BITS];

/* True for about every 256th call from a site. Threads may race, which does no harm. */
INLINE bool shed_is_due(uintptr_t hook_pc)
{
    return ++shed_hits[scatter(hook_pc) >> (64 - SHED_BITS)] == 0;
}

void shed_site(const struct call *call);

#endif
