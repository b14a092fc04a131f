/* What the parts of the subtraction share. */
#ifndef FRONT_SUBTRACT_COPIES_H
#define FRONT_SUBTRACT_COPIES_H

#include "base/numbers.h"
#include "load/recording/records.h"

struct copy {
    struct records records;
    struct kprf_process *process;
    uint64_t tick; /* when it was taken, or when the process ended if that was earlier */
};

struct copies {
    struct copy before, after;
    /* The window began with a reset, so all of `before` is gone from `after` already. */
    bool was_reset;
};

/* The copies are our own, so their records may be changed. */
static inline void *changeable(const struct cursor *at)
{
    return (void *)at->record;
}

/* NULL if the reference leads to no record of that kind. */
static inline void *record_at(struct copy *copy, uint32_t kind, kprf_ref ref)
{
    struct cursor found;

    return records_find(&copy->records, kind, ref, &found) ? changeable(&found) : NULL;
}

static inline kprf_ref ref_of(const struct cursor *at)
{
    return (kprf_ref)(((const unsigned char *)at->record - at->records->image->bytes) /
                      KPRF_REF_UNIT);
}

/* The earlier state of a record of `after`; NULL if it had none within the window. */
static inline void *earlier(struct copies *copies, const struct cursor *at)
{
    return copies->was_reset ? NULL : record_at(&copies->before, at->section->kind, ref_of(at));
}

#define TAKE_OFF(now, then, field) \
    ((now)->field -= (then)->field < (now)->field ? (then)->field : (now)->field)

/* Calls subtract(now, then) for each record that both copies have. */
#define SUBTRACT_EACH(copies, kind, subtract)                                              \
    for (struct cursor at = records_of(&(copies)->after.records, kind); cursor_next(&at);) \
        if (earlier(copies, &at))                                                          \
    subtract(changeable(&at), earlier(copies, &at))

/* Gives the time of unfinished waits to their records, once the contexts are settled. */
void settle_waits(struct copy *copy);

/* Each of these leaves the difference in `after`. They run in this order. */
void subtract_calls(struct copies *copies);
void subtract_durations(struct copies *copies);
void subtract_waits(struct copies *copies);
void subtract_sums(struct copies *copies);

#endif
