/* Start, stop and reset, for the process and for one thread. */
#ifndef KPRF_CONTROL_H
#define KPRF_CONTROL_H

#include "base/arch.h"

/* These two act on a running profile as of the tick `when`, or now if that is earlier. They touch
 * no lane, so signal handlers may call them. */
void control_switch(bool stopped, uint64_t when);
void control_clear(uint64_t when);

/* For a new profile. Needs the write lock. */
void control_begin(void);

/* See kprf.h. */
void control_start(void);
void control_stop(void);
void control_reset(void);
void control_suspend(void);
void control_resume(void);
void control_name_thread(const char *name);
void control_end_thread(void);

#endif
