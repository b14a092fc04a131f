/* KPRF_INSTRUMENT and KPRF_TIME: hooks for functions that were not rebuilt. The planner decodes a
 * module, and we carry out its plan: see kprf_plan.h. From then on, such a function is like one
 * from kprf-cc, and its sites enter the table as their hooks fire. */
#ifndef KPRF_INSTRUMENT_H
#define KPRF_INSTRUMENT_H

#include "base/arch.h"

/* A module may have come, and none of its code has run. No lock is held. */
void instrument_new_modules(void);

/* For `kprf attach`, while every other thread is stopped and none has the lock. `standing` has the
 * addresses at which threads and their signal frames will go on. False if some function has to wait
 * for another call, as a thread stands in the bytes that would change. */
bool instrument_open_doors(const uintptr_t *standing, size_t count);
/* The same, for the doors that leaving has not closed, as threads were running. */
void instrument_close_doors(void);
bool instrument_has_doors_left(void);

#endif
