/* Names those who waited, those who held a lock, and what was waited for. */
#ifndef READER_LOAD_RECORDING_WAITERS_H
#define READER_LOAD_RECORDING_WAITERS_H

#include "load/recording/recording.h"

/* The program's own function behind a call, or NO_ID. `may_lack_frames` says that the caller's
 * context leaves out the functions that `light` only counts. */
uint32_t waiter_function(struct recording *recording, const struct kprf_wait_caller *caller,
                         bool may_lack_frames);

/* Returns a text from malloc, or NULL. */
char *waiter_object(struct recording *recording, const struct kprf_wait *record);

#endif
