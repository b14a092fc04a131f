/* The CPU sampler's timers and signal. */
#ifndef KPRF_SAMPLER_H
#define KPRF_SAMPLER_H

#include "record/lane.h"

/* Ignored by default, so it cannot kill a program that resets its signals or calls exec. */
#define SAMPLER_SIGNAL SIGURG

/* See kprf.h. */
int sampler_start(unsigned hz);
void sampler_stop(void);

/* Signal handlers may call these three. */
bool sampler_is_on(void);
/* For when the program blocks the signal: true if it would not notice that we keep it open. */
bool sampler_needs_unblocked(void);
/* The program is about to set its own action for the signal. */
void sampler_give_up_signal(void);

#endif
