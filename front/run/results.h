/* What `kprf run` and `kprf attach` do before and after they record. */
#ifndef FRONT_RUN_RESULTS_H
#define FRONT_RUN_RESULTS_H

#include <stdint.h>

#include "run/settings.h"

struct results {
    const char *folder; /* NULL if KPRF_FILE names the profiles */
    uint64_t since_unix_ns;
    uint64_t kill_monotonic_ns; /* when a signal ended our child, or 0 */
    bool is_quiet;
};

/* Makes room for the profiles, and sets the variables that have no value yet. Complains. */
bool results_prepare(struct results *results, const struct settings *settings);

/* Prints the report to that descriptor, unless it is not wanted. False if there is no profile. */
bool results_report(const struct results *results, int output);

#endif
