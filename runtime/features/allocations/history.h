/* Keeps a bounded number of points on each kind's live bytes, spread evenly over the run: see
 * kprf_format/allocations.h. These belong to the ledger, and need its turn. */
#ifndef KPRF_HISTORY_H
#define KPRF_HISTORY_H

#include "kprf_format/allocations.h"

#include "base/arch.h"

/* All zeros is an empty one. */
struct history {
    uint64_t due_tick, gap_ticks;
    uint32_t count;
    kprf_ref points[KPRF_ALLOC_POINTS]; /* by time; those from `count` on are free, or 0 */
};

/* Call it once `due_tick` has come, before the kind's live bytes change. */
void history_add(struct history *history, struct kprf_alloc_kind *kind, uint64_t now);

void history_clear(struct history *history);

/* Notes the most that the process has had resident. Needs the write lock. */
void history_note_resident(struct kprf_alloc_kind *kind, uint64_t bytes);

#endif
