/* Sets of counters for a stretch of code. See kprf.h. */
#ifndef KPRF_COUNTERS_H
#define KPRF_COUNTERS_H

#include "kprf.h"

unsigned counters_available(void);
kprf_counters *counters_open(unsigned events);
unsigned counters_granted(const kprf_counters *set);
void counters_start(kprf_counters *set);
void counters_stop(kprf_counters *set);
int counters_read(kprf_counters *set, enum kprf_counter event, struct kprf_reading *reading);
void counters_reset(kprf_counters *set);
void counters_close(kprf_counters *set);
const char *counters_name(enum kprf_counter event);

#endif
