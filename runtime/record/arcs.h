/* A lane's arcs: the calls of one function from one place. They lie in the profile itself, so a
 * count needs no atomic change and outlasts a kill. */
#ifndef KPRF_ARCS_H
#define KPRF_ARCS_H

#include "record/lane.h"

/* Where a call came from. */
struct arc_source {
    uintptr_t site; /* within the call or jump, or 0 */
    kprf_ref caller;
    uint32_t flags; /* enum kprf_call_site_flag */
};

/* Finds or adds an arc, and takes the lock only for a new one. It gives the lane's spare, which
 * nobody reads, if there is nothing to record or no room. */
struct kprf_arc *arcs_find(struct lane *lane, struct arc_source source, kprf_ref callee,
                           enum arc_kind kind);

/* In a forked child. */
void arcs_forget(void);

/* Signal handlers may call the rest. */

INLINE uint64_t arcs_counted(const struct kprf_arc *arc)
{
    return kprf_arc_counted(load_relaxed(&arc->counted));
}

/* Counts a count-only call, unless the arc's countdown has run out. */
INLINE bool arcs_count_quickly(struct kprf_arc *arc)
{
    return arch_count_down(&arc->counted);
}

/* Adds count-only calls, and lets so many more be counted quickly. A signal handler may count
 * meanwhile, so the word changes at once. */
INLINE void arcs_count(struct kprf_arc *arc, uint64_t calls, uint16_t countdown)
{
    for (uint64_t word = load_relaxed(&arc->counted); !arch_swap(
             &arc->counted, word,
             (kprf_arc_counted(word) + calls + countdown) << KPRF_ARC_COUNTDOWN_BITS | countdown);)
        word = load_relaxed(&arc->counted);
}

INLINE struct kprf_call_site *arcs_site(const struct kprf_arc *arc)
{
    return store_at(arc->site);
}

/* For a reset. The first needs the write lock. */
void arcs_clear_all(void);
void arcs_clear_lane(const struct lane *lane);

#endif
