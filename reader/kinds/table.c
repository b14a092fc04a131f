#include "model/kind.h"

#define ROW(name) &name##_kind,
#define ARRAY_ROW(name, names) ROW(name)

const struct kind *const record_kinds[KINDS] = {RECORD_KINDS(ARRAY_ROW, ROW)};

/* A merged file holds these as the model numbers them, so they cannot change. */
_Static_assert(METRIC_CALLS == 0 && METRIC_TIME == 1 && METRIC_RAW_TIME == 2 && METRIC_CPU == 3,
               "metrics");
_Static_assert(TIME_CPU == 1 && TIME_TICKS == 2, "time bases");
_Static_assert(PROCESS_FINISHED == 0 && PROCESS_KILLED == 2 && PROCESS_SNAPSHOT == 3, "states");
_Static_assert(sizeof(struct kprf_hook_cost) == 24 && sizeof(struct kprf_usage) == 56, "processes");
