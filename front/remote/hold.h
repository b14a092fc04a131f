/* Keeps a process recording for a while, and makes sure that this ends. */
#ifndef FRONT_REMOTE_HOLD_H
#define FRONT_REMOTE_HOLD_H

#include <sys/types.h>

#include "remote/target.h"

struct hold {
    uint64_t end_tick; /* 0 unless it is held */
    uint64_t request;  /* the latest, for target_await */
    pid_t guard;       /* or 0 */
    int lifeline;      /* the guard ends the hold when this closes */
};

/* True if the process is paused, or may record only because of a window. */
bool hold_matters(const struct target *target);

/* If we die, even by SIGKILL, a guarded hold ends at once. */
bool hold_begin(struct hold *hold, const struct target *target, uint64_t end_tick, bool is_guarded,
                struct problem *problem);
void hold_end(struct hold *hold, const struct target *target);

#endif
