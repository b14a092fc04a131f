/* A window: what a process recorded between two copies of its profile.
 *
 * The copies are subtracted before anything is estimated. `light` divides times and counts among
 * paths by the samples of the whole recording, so the difference of two such estimates would give
 * the window's work to whatever ran before it. */
#ifndef READER_LOAD_WINDOW_H
#define READER_LOAD_WINDOW_H

#include "load/load.h"

/* Call this on each copy as soon as it is taken. It books what is under way, up to the time of the
 * copy or the tick `until`, whichever is earlier, and leaves that moment in `image->tick`. */
bool window_settle(struct image *image, uint64_t until, struct problem *problem);

struct window_facts {
    double seconds;
    bool begins_at_reset;
    bool lacks_records; /* of kinds that only a newer kprf knows */
};

/* Makes `window` an ordinary snapshot of the time between two settled copies of one recording.
 * With no `earlier`, it begins with the process. The caller frees it. */
bool window_between(struct image *window, const struct image *earlier, const struct image *later,
                    struct window_facts *facts, struct problem *problem);

#endif
