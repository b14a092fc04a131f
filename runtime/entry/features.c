/* The list of features. Each is defined in the file of its name. */
#include "record/feature.h"

/* clang-format off */
#define FEATURES(ROW)  \
    ROW(signals)       \
    ROW(faults)        \
    ROW(names)         \
    ROW(early)         \
    ROW(regions)       \
    ROW(hooks)         \
    ROW(light)         \
    ROW(allocs)        \
    ROW(sampler)       \
    ROW(path_counts)   \
    ROW(stats)         \
    ROW(life)          \
    ROW(waits)         \
    ROW(imports)       \
    ROW(instrument)    \
    ROW(unmatched)     \
    ROW(timeline)      \
    ROW(details)       \
    ROW(arguments)     \
    ROW(remote)        \
    ROW(calibrate)     \
    ROW(sleepers)      \
    ROW(stay)
/* clang-format on */

#define DECLARE(name) extern HIDDEN struct feature name##_feature;
#define ADDRESS(name) &name##_feature,

FEATURES(DECLARE)

struct feature *const features[] = {FEATURES(ADDRESS) NULL};
