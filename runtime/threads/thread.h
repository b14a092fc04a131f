/* A thread's own state, which stays with it whichever of its lanes it is using. */
#ifndef KPRF_THREAD_H
#define KPRF_THREAD_H

#include "record/feature.h"

/* Where a thread's stubs find its arcs; see counts.h. */
struct counts {
    struct kprf_arc **table;
    uint32_t used;           /* no later slot is filled */
    struct kprf_arc ***open; /* its `own_counts`, while that is set */
};

struct thread {
    struct kprf_thread *record;
    struct lane *lane; /* the outermost one in use */
    struct thread *next, *previous, *next_ended;
    struct counts counts;
    uint32_t suspensions;
    bool has_left; /* by kprf_thread_end */
    bool has_ended, has_given_name;
    _Alignas(max_align_t) char feature_states[];
};

INLINE bool thread_is_awake(const struct thread *thread)
{
    return !thread->suspensions && !thread->has_left;
}

INLINE void *thread_state(struct thread *thread, const struct feature *feature)
{
    return thread->feature_states + feature->thread_state_offset;
}

#endif
