/* With KPRF_MODE=off, takes the hooks out of the code wherever they are called often. */
#ifndef KPRF_SHED_H
#define KPRF_SHED_H

#include "record/lane.h"

#define SHED_BITS 12

extern HIDDEN uint8_t shed_hits[1 << SHED_BITS];

/* True for about every 64th call with one key. Threads may race, which does no harm. */
INLINE bool shed_is_due(uintptr_t key)
{
    return ++shed_hits[scatter(key) >> (64 - SHED_BITS)] % 64 == 0;
}

void shed_site(const struct call *call);

#endif
