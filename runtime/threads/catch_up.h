/* Brings a lane up to date with what the gate has announced. The caller has acquired the lane.
 * These may wait for the write lock. */
#ifndef KPRF_CATCH_UP_H
#define KPRF_CATCH_UP_H

#include "record/lane.h"

void catch_up(struct lane *lane);

/* Makes a lane record or not, as the process and its thread now say. */
void catch_up_recording(struct lane *lane);

/* Drops what a lane knows of addresses, if a module has gone since it last looked. */
void catch_up_unloads(struct lane *lane);

#endif
