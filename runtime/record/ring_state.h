/* What a lane holds for the timeline. */
#ifndef KPRF_RING_STATE_H
#define KPRF_RING_STATE_H

#include "file/store.h"

struct ring_state {
    bool is_on;
};

#endif
