/* Start, stop and reset, for the process and for one thread. */
#ifndef KPRF_CONTROL_H
#define KPRF_CONTROL_H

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
