/* The records of blocking calls: each wait's context, divided by what it waited for.
 * Signal handlers may call these, but for waits_note(). */
#ifndef KPRF_WAITS_H
#define KPRF_WAITS_H

#include "features/waits/holders.h"
#include "kprf_format/waits.h"
#include "record/lane.h"

struct wait_subject {
    enum kprf_wait_kind kind;
    uintptr_t site, object;
    kprf_ref name;
    struct holder holder;
};

/* A wait that is under way. */
struct waiting {
    struct kprf_wait *record; /* NULL if it is not being recorded */
    struct wait_subject subject;
    uint64_t began, paused, switches, profile;
    bool is_timed;
};

/* While this is set, the thread's blocking calls are passed straight on: they are part of a
 * barrier's wait, or the process is asleep. */
extern HIDDEN THREAD_LOCAL bool waits_are_muted;

/* Whether `function`'s frame is the calling thread's top one, and is being recorded. */
INLINE bool waits_is_recording(uintptr_t function)
{
    const struct lane *lane = this_lane;

    return gate_is_open() && lane->is_recording && !lane_is_busy(lane) &&
           (lane->top->function & (ADDRESS_BITS | TAG_SILENT)) == function;
}

/* Starts the wait of `waiting->subject` in the top frame, if waits_is_recording(). */
void waits_begin(struct waiting *waiting);
/* Just after the frame was closed, if it has a record and the gate is open.
 * The subject's name or holder may be better known by now. */
void waits_end(const struct waiting *waiting, const struct wait_subject *subject);

/* Sets a kprf_wait_summary_flag, in this profile and in those of children. Needs the write lock. */
void waits_note(enum kprf_wait_summary_flag flag);

#endif
