/* How one figure went from an old set of runs to a new one. */
#ifndef READER_MODEL_CHANGE_H
#define READER_MODEL_CHANGE_H

#include "model/model.h"

enum { OLD, NEW, SIDES };

struct change {
    uint64_t values[SIDES]; /* in a typical run */
    uint64_t noise;         /* the change that chance explains; NOT_MEASURED with one run a side */
    uint64_t chance_growth; /* the same, if only growth is asked about: a little less; or 0 */
    bool exact;             /* a count that is the same in all runs of each side */
};

static inline int64_t difference(const uint64_t values[SIDES])
{
    return (int64_t)values[NEW] - (int64_t)values[OLD];
}

static inline uint64_t change_size(const struct change *change)
{
    int64_t amount = difference(change->values);

    return (uint64_t)(amount < 0 ? -amount : amount);
}

static inline bool change_is_noise(const struct change *change)
{
    return change->noise != NOT_MEASURED && !change->exact && change_size(change) <= change->noise;
}

#endif
