/* The life of a process image's profile: start, fork, snapshot and finish. */
#ifndef KPRF_PROCESS_H
#define KPRF_PROCESS_H

#include "record/lane.h"

/* Whether relocation is over and libc is initialised. Touches no TLS. */
bool process_can_start(void);

/* Starts the profile, or a new child's, unless it is running. False if nothing will be
 * recorded. The caller must not hold the lock. */
bool process_start(void);
/* The same, and then acquire_lane(). Signal handlers may call it. */
struct lane *process_acquire_lane(const struct call *call);

/* For the runtime's constructor. The profile starts at the first hook, unless `starts_now` or
 * the variables say so. */
void process_construct(bool starts_now);

/* For `kprf attach`, in place of the constructor and of the exit. Signal handlers may leave. */
bool process_join(void);
void process_leave(void);

/* Whether the loader's lock may have been held by a thread that a fork left behind. */
bool process_is_fork(void);

/* False in a vfork child, and in a forked one that has no profile of its own yet. Signal handlers
 * may call it. */
bool process_is_own(void);

/* See kprf.h. */
int process_initialize(void);
void process_terminate(void);
int process_dump(const char *path);

/* For a call that found no lane. Signal handlers may call it. */
void process_count_lost_call(void);

#endif
