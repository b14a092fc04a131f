/* The program's own live statistics. See kprf.h. */
#ifndef KPRF_STATS_H
#define KPRF_STATS_H

#include "kprf.h"

kprf_stat *stats_open(const char *name, enum kprf_stat_kind kind);
void stats_add(kprf_stat *stat, int64_t amount);
void stats_set(kprf_stat *stat, int64_t value);
int64_t stats_get(const kprf_stat *stat);
int stats_list(int pid, struct kprf_stat_info *stats, size_t capacity, size_t *count);

#endif
