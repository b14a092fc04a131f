/* The list of features. Each is defined in the file of its name. The sampler's start begins the
 * first thread's life, so those that wait for a helper program at their own start come before it.
 */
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
    ROW(instrument)    \
    ROW(arguments)     \
    ROW(sampler)       \
    ROW(path_counts)   \
    ROW(stats)         \
    ROW(life)          \
    ROW(waits)         \
    ROW(imports)       \
    ROW(unmatched)     \
    ROW(timeline)      \
    ROW(details)       \
    ROW(remote)        \
    ROW(calibrate)     \
    ROW(sleepers)      \
    ROW(stay)
/* clang-format on */

#define DECLARE(name) extern HIDDEN struct feature name##_feature;
#define ADDRESS(name) &name##_feature,

FEATURES(DECLARE)

struct feature *const features[] = {FEATURES(ADDRESS) NULL};
