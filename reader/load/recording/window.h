/* What a record kind needs to subtract its records. They never move, so the later copy has each
 * record of the earlier at the same offset, and is made into the difference. */
#ifndef READER_LOAD_RECORDING_WINDOW_H
#define READER_LOAD_RECORDING_WINDOW_H

#include "load/recording/recording.h"
#include "model/kind.h"

struct window {
    struct records earlier, later;
    struct kprf_process *process; /* the later one */
    uint64_t start, end, paused;  /* ticks */
    bool was_reset;               /* so all of `earlier` is gone from `later` already */
};

/* The copies are our own, so their records may be changed. */
static inline void *changeable(const struct cursor *at)
{
    return (void *)at->record;
}

/* NULL if the reference leads to no record of that kind. */
static inline void *record_at(struct records *records, uint32_t kind, kprf_ref ref)
{
    struct cursor found;

    return records_find(records, kind, ref, &found) ? changeable(&found) : NULL;
}

static inline kprf_ref ref_of(const struct cursor *at)
{
    return (kprf_ref)(((const unsigned char *)at->record - at->records->image->bytes) /
                      KPRF_REF_UNIT);
}

/* The earlier state of a later record; NULL if it had none within the window. */
static inline const void *earlier(struct window *window, const struct cursor *at)
{
    return window->was_reset ? NULL : record_at(&window->earlier, at->section->kind, ref_of(at));
}

#define TAKE_OFF(now, then, field) \
    ((now)->field -= (then)->field < (now)->field ? (then)->field : (now)->field)

#endif
