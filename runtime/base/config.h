/* The KPRF_ variables of kprf_settings.h, read once. */
#ifndef KPRF_CONFIG_H
#define KPRF_CONFIG_H

#include <limits.h>

#include "base/arch.h"

#define CONFIG_MAX_SAMPLE_HZ 100000
#define CONFIG_DEFAULT_SAMPLE_HZ 1000

struct config {
    bool sheds_hooks; /* `off` takes hot hooks out of the code; fentry.S reads this */
    bool off, paused, may_patch, waits;
    bool starts_at_once; /* something is recorded that needs no hook */
    enum kprf_mode mode;
    enum kprf_clock clock; /* 0 to choose */
    uint64_t limits[KPRF_LIMIT_SLOTS];
    uint64_t sample_hz, alloc_interval, timeline_bytes;
    uint64_t light_after; /* 0 to go by cost */
    int32_t rank;
    /* These are NULL if unset. */
    const char *file, *file_prefix, *ledger, *counters, *exclude, *exclude_file, *time, *args,
        *instrument, *calls, *slow;
    char directory[PATH_MAX]; /* where the process started */
};

extern HIDDEN struct config config;

/* Whether a library's functions are to be instrumented. It can be asked before config_read(). */
bool config_names_libraries(void);

/* Reports each bad value. Needs the write lock. */
void config_read(void);

#endif
