/* Start, stop, reset and suspend. No thread waits for another: a change moves the gate, and
 * each lane catches up at its next hook. */
#ifndef KPRF_CONTROL_H
#define KPRF_CONTROL_H

#include "calls/lane.h"

/* These need the write lock. */
void control_begin(void);
void control_move_gate(void);
/* For a lane with no past to catch up with. */
void control_join(struct lane *lane);

/* The caller has acquired the lane. */
void control_catch_up(struct lane *lane);
/* Makes a lane record or not, as its `suspensions` and `has_left` now say. */
void control_apply(struct lane *lane);

/* Whether what the calling thread does now belongs in the profile. Signal handlers may ask. */
bool control_is_recording(void);

/* See kprf.h. */
void control_start(void);
void control_stop(void);
void control_reset(void);
void control_suspend(void);
void control_resume(void);

#endif
