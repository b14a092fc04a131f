/* The table of CPU samples. */
#ifndef KPRF_SAMPLES_H
#define KPRF_SAMPLES_H

#include "base/arch.h"

/* Sets the table aside, unless it has been. Returns 0 or an errno value. Needs the write lock. */
int samples_prepare(uint64_t period_ns);

/* For the signal handler: no lock, allocation or system call. */
void samples_record(uintptr_t pc, uint32_t weight);

void samples_reset(void);

/* In a forked child. */
void samples_forget(void);

#endif
