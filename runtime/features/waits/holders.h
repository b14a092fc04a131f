/* Who holds each lock. Taking a lock leaves a note in a table by the lock's address, and releasing
 * it clears the note. While threads wait for a lock, its holds are timed too, so that each wait can
 * be blamed on the longest that it sat through, and the profile shows the holder of the moment.
 *
 * The lock itself guards its note. Readers of an rwlock, and two locks that share a note, race. So
 * each word carries a tag of its lock, and a race can only lose a holder. Signal handlers may call
 * these. */
#ifndef KPRF_HOLDERS_H
#define KPRF_HOLDERS_H

#include "kprf_format/waits.h"
#include "record/lane.h"

#define HOLDER_NOTE_BITS 12
#define HOLDER_TID_BITS 22

/* The return address of the call that took the lock, or 0 if unknown, and the context then. */
struct holder {
    uintptr_t site;
    kprf_ref context;
    uint32_t tid;
};

struct holder_note {
    _Alignas(CACHE_LINE) uintptr_t lock;
    uint64_t site, owner; /* see holders_write() */
    uint64_t waiters;
};

extern HIDDEN struct holder_note holder_notes[1 << HOLDER_NOTE_BITS];
extern HIDDEN THREAD_LOCAL uint32_t holders_tid;

/* For each profile, as contexts do not outlive it. */
void holders_start(void);

INLINE struct holder_note *holders_note_of(uintptr_t lock)
{
    return &holder_notes[scatter(lock) >> (64 - HOLDER_NOTE_BITS)];
}

uint32_t holders_learn_tid(void);

/* The calling thread, as it takes a lock at `site`. */
INLINE struct holder holders_self(uintptr_t site)
{
    const struct lane *lane = this_lane;

    return (struct holder){site, lane->is_recording ? lane->top->target.context : 0,
                           likely(holders_tid) ? holders_tid : holders_learn_tid()};
}

/* The bits of the hash that follow those that chose the note. */
INLINE uint64_t holders_tag(uintptr_t lock, uint64_t untagged_bits)
{
    return scatter(lock) << HOLDER_NOTE_BITS & ~untagged_bits;
}

#define HOLDER_OWNER_BITS ((UINT64_C(1) << (32 + HOLDER_TID_BITS)) - 1)

INLINE void holders_write(struct holder_note *note, uintptr_t lock, struct holder holder)
{
    note->lock = lock;
    note->owner =
        holders_tag(lock, HOLDER_OWNER_BITS) | (uint64_t)holder.tid << 32 | holder.context;
    store_release(&note->site, holders_tag(lock, ADDRESS_BITS) | holder.site);
}

/* The slow paths of the next two. */
void holders_take_awaited(uintptr_t lock, struct holder taker);
void holders_release_slowly(uintptr_t lock);

/* The calling thread has the lock to itself. */
INLINE void holders_take(uintptr_t lock, struct holder taker)
{
    struct holder_note *note = holders_note_of(lock);

    if (unlikely(load_relaxed(&note->waiters)))
        holders_take_awaited(lock, taker);
    else
        holders_write(note, lock, taker);
}

/* It is about to release a lock that it has to itself. */
INLINE void holders_release(uintptr_t lock)
{
    struct holder_note *note = holders_note_of(lock);

    if (unlikely(load_relaxed(&note->waiters)))
        holders_release_slowly(lock);
    else if (likely(note->lock == lock))
        note->site = 0;
}

/* It has become one of an rwlock's readers. holders_release_slowly() goes with this. */
void holders_share(uintptr_t lock, struct holder taker);

/* Before a wait that begins at `now`. Returns the present holder. */
struct holder holders_await(uintptr_t lock, uint64_t now);
/* From here on, while anybody waits, `record` names the holder of the moment. */
void holders_show(uintptr_t lock, struct kprf_wait *record);
/* After the wait, and before the lock is noted as taken. Returns the holder to blame. */
struct holder holders_finish(uintptr_t lock, uint64_t began);

#endif
