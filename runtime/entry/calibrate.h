/* Measures what the hooks cost, by running the real ones on a scratch lane. */
#ifndef KPRF_CALIBRATE_H
#define KPRF_CALIBRATE_H

#include "record/lane.h"

/* Stores the cost of a style of hook in the profile, if it is not there yet. `model` is a
 * lane to take after. */
void calibrate_once(const struct lane *model, enum kprf_hook_style style);

/* Gives the scratch lane its one edge. */
void calibrate_seed(struct lane *lane, const struct call *call);

#endif
