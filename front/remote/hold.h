/* Keeps a process recording for a while, and makes sure that this ends. */
#ifndef FRONT_REMOTE_HOLD_H
#define FRONT_REMOTE_HOLD_H

#include "remote/target.h"

struct hold {
    const struct target *target;
    uint64_t end_tick;
    uint64_t request; /* the latest, for target_await */
};

/* Complains if it fails. If we die, even by SIGKILL, the hold ends at once. */
bool hold_begin(struct hold *hold, const struct target *target, uint64_t end_tick);
void hold_end(struct hold *hold);

#endif
