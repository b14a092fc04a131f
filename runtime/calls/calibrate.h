/* Measures what the hooks cost, by running the real ones on a scratch lane. */
#ifndef KPRF_CALIBRATE_H
#define KPRF_CALIBRATE_H

#include "calls/lane.h"

/* Stores the cost of a style of hook in the profile, if it is not there yet. `model` is a
 * lane to take after. Needs the shield. */
void calibrate_once(const struct lane *model, enum kprf_hook_style style);

/* Keeps the lower of that and a new measure, as the first may have met a cold or busy CPU.
 * `model` may be NULL. */
void calibrate_again(const struct lane *model);

/* Gives the scratch lane its one edge. */
void calibrate_seed(struct lane *lane, const struct call *call);

#endif
