/* The CPU sampler's timers and signal. */
#ifndef KPRF_SAMPLER_H
#define KPRF_SAMPLER_H

#include "record/lane.h"

/* Ignored by default, so it cannot kill a program that resets its signals or calls exec. */
#define SAMPLER_SIGNAL SIGURG

/* See kprf.h. */
int sampler_start(unsigned hz);
void sampler_stop(void);

/* Signal handlers may call the rest. */
bool sampler_is_on(void);
/* For when the program blocks the signal: true if it would not notice that we keep it open. If it
 * would, the calling thread takes no samples until sampler_unblocked(). */
bool sampler_needs_unblocked(void);
void sampler_unblocked(void);
/* In `light` mode, whose times depend on samples, does the program's sigaction() for the signal
 * and stays in front of its handler. Otherwise returns false. */
bool sampler_share_signal(const struct sigaction *action, struct sigaction *old);
/* The program is about to set its own action for the signal. */
void sampler_give_up_signal(void);

#endif
