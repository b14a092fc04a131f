/* The runtime's stay in a process that `kprf attach` has brought it into. */
#ifndef KPRF_STAY_H
#define KPRF_STAY_H

#include "record/lane.h"

/* Maps the order at that path, and starts a profile as it says. */
bool stay_begin(const char *order_path);
/* Whether the kprf that gave the order is still there. */
bool stay_is_wanted(void);
/* False if it had ended already. Signal handlers may call this, if they do not finish. */
bool stay_end(bool finishes_profile);
/* Whether that has run to its end. */
bool stay_is_over(void);

/* Where the thread has its `this_lane`, and so its other thread-local variables. */
struct lane **stay_lane_variable(struct thread *thread);

#endif
