/* The table of CPU samples. */
#ifndef KPRF_SAMPLES_H
#define KPRF_SAMPLES_H

#include "base/arch.h"

/* Sets the CPU time that a sample stands for. Returns 0 or an errno value. Needs the write lock. */
int samples_prepare(uint64_t period_ns);

/* For the signal handler: `weight` samples of the code that it interrupted. Takes the lock. */
void samples_record(const ucontext_t *context, uint32_t weight);

void samples_reset(void);

/* In a forked child. */
void samples_forget(void);

#endif
