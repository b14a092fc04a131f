/* The CPU sampler. Each thread has a timer that ticks, and in `light` a busy one also has a perf
 * event, which samples it between the ticks. */
#ifndef KPRF_SAMPLER_H
#define KPRF_SAMPLER_H

#include "base/arch.h"

/* See kprf.h. */
int sampler_start(unsigned hz);
void sampler_stop(void);

/* Signal handlers may call the rest. */
bool sampler_is_on(void);
/* For a feature's `tick`: where the thread was. */
uintptr_t sampler_interrupted_pc(void);
/* Registers the calling thread, which has just begun. */
void sampler_meet_thread(void);
/* The program has found the queue of signals full. Returns whether we have freed a place. */
bool sampler_make_room(void);
/* Leaves SIGURG to the program from now on. */
void sampler_use_ticks_only(void);
/* While a thread traps its own system calls, no handler of ours could return. */
void sampler_bar_thread(bool is_barred);

#endif
