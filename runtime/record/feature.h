/* What the life of a profile tells its features. A feature is a file that defines one of these
 * and has a row in entry/features.c. That table is the only way from a lower layer to a higher.
 * Rows are told in the table's order, and any member may be NULL. */
#ifndef KPRF_FEATURE_H
#define KPRF_FEATURE_H

#include "record/lane.h"

struct feature {
    /* Once, after the variables are read, unless profiling is off. Under the write lock. */
    void (*configure)(void);
    /* A profile has been created, also in a forked child. Under the write lock. */
    void (*start)(void);
    /* The first profile has begun to record. No lock is held. */
    void (*started)(void);

    /* Under the write lock. The first runs on the new thread. The second may run on any, and
     * more than once. */
    void (*thread_begin)(struct thread *thread);
    void (*thread_end)(struct thread *thread);
    /* Just before the second, if the thread itself is there to be told. No lock is held. */
    void (*thread_leave)(struct thread *thread);

    /* Only for a lane with `is_charged`, whose every hook takes the slow path. `charge` gives
     * what was used since the last time to the top frame, and returns false if it had to add a
     * record. `skip` gives it to nothing, as the runtime used it. */
    bool (*charge)(struct lane *lane);
    void (*skip)(struct lane *lane);
    /* A hook that has charged has made its last write to the profile. One that only counts a call
     * does neither. */
    void (*settle)(struct lane *lane);

    /* A brief process falls asleep instead of starting, or wakes: see process/brief.h. */
    void (*doze)(bool is_asleep);

    /* The frame's call, which was timed from `start`, was slow, and is about to go into the ring.
     */
    void (*slow_call)(struct lane *lane, const struct frame *frame, uint64_t start);

    /* Another process has left a request. No lock or lane is held. */
    void (*answer)(void);

    /* From the sampler's signal handler, on any thread that is using the CPU. */
    void (*tick)(void);
    /* Recording has stopped or started again. No lock is held. */
    void (*pause)(bool is_paused);
    /* Before kprf_reset clears the calls. No lock is held. */
    void (*reset)(void);

    /* In a forked child, while the parent's file and threads are still there, under the write
     * lock. What the lock guards may be half changed unless `is_intact`. */
    void (*fork)(bool is_intact);
    /* Then, after `start` if the child has a profile. No lock is held. */
    void (*forked)(bool is_running);

    /* The process is ending. No lock is held. */
    void (*finish)(void);
    /* Before a snapshot is written, and after `finish`. Under the write lock. */
    void (*refresh)(void);

    /* `kprf attach` is over, and the process goes on: see base/attached.h. The profile is finished
     * and the gate shut. Give back all that the process can see or pays for: timers, handlers,
     * descriptors, slots and code. Leave memory alone, as other threads may still be in a hook.
     * This runs on one thread, perhaps in a signal handler, and the others may never wake. Rows are
     * told last to first. Our lock is not held, and no library is unmapped meanwhile. */
    void (*leave)(void);

    /* Each thread has this many bytes for the feature, zeroed when it begins: see
     * thread_state(). The offset is set when the process is configured. */
    size_t thread_state_size, thread_state_offset;
};

/* Ends with NULL. */
extern HIDDEN struct feature *const features[];

#define FEATURES_TELL(event, arguments)                                     \
    for (struct feature *const *feature_ = features; *feature_; feature_++) \
        if ((*feature_)->event)                                             \
    (*feature_)->event arguments /* NOLINT(bugprone-macro-parentheses): it is a list */

INLINE bool features_charge(struct lane *lane)
{
    bool added_nothing = true;

    lane->has_hook_charged = lane->is_charged;
    for (struct feature *const *feature = features; lane->is_charged && *feature; feature++)
        added_nothing &= !(*feature)->charge || (*feature)->charge(lane);
    return added_nothing;
}

INLINE void features_answer(void)
{
    if (gate_is_open() && unlikely(load_relaxed(&((struct kprf_header *)mapping.base)->is_asked)))
        FEATURES_TELL(answer, ());
}

INLINE void features_skip(struct lane *lane)
{
    if (lane->is_charged)
        FEATURES_TELL(skip, (lane));
}

#endif
