/* Reads the statistics of another running process from its profile. */
#ifndef KPRF_PEER_H
#define KPRF_PEER_H

#include "kprf.h"

/* As kprf_stat_list(). Needs the write lock. */
int peer_list_stats(int pid, struct kprf_stat_info *stats, size_t capacity, size_t *count);

#endif
