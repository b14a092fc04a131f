/* `light` mode's policy: which functions are timed, and which only counted. The slow path calls
 * these with a lane that it has acquired and that `is_light`. */
#ifndef KPRF_LIGHT_H
#define KPRF_LIGHT_H

#include "record/routines.h"

/* If the hook's function is not timed, patches its site, counts an entry, and returns true. */
bool light_takes_hook(struct lane *lane, const struct call *call, enum site_kind kind);

/* After a call was pushed, which kept the slow path busy for so long. */
void light_entered(struct lane *lane, uint64_t slow_ticks);
/* Makes a frame's function count-only if its latest calls have cost too much. */
void light_review(struct lane *lane, const struct frame *frame, uint64_t now);

/* Whether such a call must keep coming to the slow path, so that it must get no edge. */
bool light_watches_pause(struct lane *lane, const struct call *call);

#endif
