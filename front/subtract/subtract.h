/* What a process recorded between two copies of its profile. Records never move, so the later copy
 * has each record of the earlier at the same offset, and can be made into the difference. */
#ifndef FRONT_SUBTRACT_SUBTRACT_H
#define FRONT_SUBTRACT_SUBTRACT_H

#include "load/load.h"

/* For each copy, as soon as it is taken: adds what the kernel knows of its threads by then. */
void subtract_prepare(struct image *image, int32_t pid);

/* Makes `after` an ordinary snapshot of the time between the copies, and sets how long that is.
 * Changes `before` too. Each image's `tick` is when it was taken. Complains if it fails. */
bool subtract_recording(struct image *after, struct image *before, double *seconds);

#endif
