/* Who holds each lock. Taking a lock leaves a note in a table by the lock's address, and releasing
 * it does nothing: a hold is taken to last until the next begins. While threads wait for a lock,
 * its holds are timed too, so that each wait can be blamed on the longest that it sat through.
 *
 * The lock itself guards its note. Readers of an rwlock, and two locks that share a note, race;
 * that can only lose a holder or name another of the lock's. Signal handlers may call these. */
#ifndef KPRF_HOLDERS_H
#define KPRF_HOLDERS_H

#include "record/lane.h"

#define HOLDER_NOTE_BITS 12

/* The return address of the call that took the lock, or 0 if unknown, and the context then. */
struct holder {
    uintptr_t site;
    kprf_ref context;
};

struct holder_note {
    uintptr_t lock, site, longest_site;
    kprf_ref context, longest_context;
    uint64_t waiters;
    uint64_t since, longest_ticks, longest_end;
};

extern HIDDEN struct holder_note holder_notes[1 << HOLDER_NOTE_BITS];

/* For each profile, as contexts do not outlive it. */
void holders_start(void);

INLINE struct holder_note *holders_note_of(uintptr_t lock)
{
    return &holder_notes[scatter(lock) >> (64 - HOLDER_NOTE_BITS)];
}

INLINE kprf_ref holders_own_context(void)
{
    const struct lane *lane = this_lane;

    return lane->is_recording ? lane->top->target.context : 0;
}

void holders_overtake(uintptr_t lock, struct holder taker);

/* The calling thread has the lock. A note that stays the same is not written, so that threads
 * can share its cache line. */
INLINE void holders_take(uintptr_t lock, struct holder taker)
{
    struct holder_note *note = holders_note_of(lock);

    if (unlikely(load_relaxed(&note->waiters))) {
        holders_overtake(lock, taker);
    } else if (note->lock != lock || note->site != taker.site || note->context != taker.context) {
        note->lock = lock;
        note->site = taker.site;
        note->context = taker.context;
    }
}

/* Before a wait that begins at `now`. Returns the present holder. */
struct holder holders_await(uintptr_t lock, uint64_t now);
/* After it. `taker.site` is 0 if it failed. Returns the holder to blame. */
struct holder holders_finish(uintptr_t lock, uint64_t began, struct holder taker);

#endif
