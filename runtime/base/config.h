/* The KPRF_ variables, read once. */
#ifndef KPRF_CONFIG_H
#define KPRF_CONFIG_H

#include <limits.h>

#include "base/arch.h"

#define CONFIG_MAX_SAMPLE_HZ 100000
#define CONFIG_DEFAULT_SAMPLE_HZ 1000

struct config {
    bool off, paused;
    enum kprf_mode mode;
    enum kprf_clock clock; /* 0 to choose */
    uint64_t limits[KPRF_LIMIT_SLOTS];
    uint64_t sample_hz, alloc_interval;
    unsigned counters; /* a mask of enum kprf_counter */
    int32_t rank;
    const char *file, *file_prefix; /* NULL if unset */
    char directory[PATH_MAX];       /* where the process started */
};

extern HIDDEN struct config config;

/* Reports each bad value, and hands the exclusions to their module. Needs the write lock. */
void config_read(void);

#endif
