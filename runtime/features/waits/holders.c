#include "features/waits/holders.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

#define SHARES_REMEMBERED 4

/* What goes with a note while its lock has waiters. */
struct contest {
    _Alignas(CACHE_LINE) uint64_t since; /* when the present hold began, or the waiting did */
    struct holder longest;
    uint64_t longest_ticks, longest_end;
    struct kprf_wait *record;
};

_Alignas(ARCH_LARGEST_PAGE) struct holder_note holder_notes[1 << HOLDER_NOTE_BITS];
static _Alignas(ARCH_LARGEST_PAGE) struct contest contests[1 << HOLDER_NOTE_BITS];
THREAD_LOCAL uint32_t holders_tid;

/* A note has room for one reader, so each thread knows its own latest read locks. */
static THREAD_LOCAL struct share {
    uintptr_t lock;
    struct holder holder;
} shares[SHARES_REMEMBERED];

/* That zeroes the pages without touching them, unless the program has locked its memory. */
static void wipe(void *pages, size_t size)
{
    if (madvise(pages, size, MADV_DONTNEED) != 0)
        memset(pages, 0, size);
}

void holders_start(void)
{
    wipe(holder_notes, sizeof holder_notes);
    wipe(contests, sizeof contests);
    memset(shares, 0, sizeof shares);
    holders_tid = 0;
}

uint32_t holders_learn_tid(void)
{
    int saved = errno;

    holders_tid = (uint32_t)syscall(SYS_gettid) % (1U << HOLDER_TID_BITS);
    errno = saved;
    return holders_tid;
}

static uint64_t ticks_between(uint64_t from, uint64_t to)
{
    return MAX(from, to) - from;
}

static struct contest *contest_of(const struct holder_note *note)
{
    return &contests[note - holder_notes];
}

static struct holder holder_of(uintptr_t lock)
{
    const struct holder_note *note = holders_note_of(lock);
    uint64_t site = load_acquire(&note->site), owner = load_relaxed(&note->owner);

    if (note->lock != lock || !site || (site & ~ADDRESS_BITS) != holders_tag(lock, ADDRESS_BITS) ||
        (owner & ~HOLDER_OWNER_BITS) != holders_tag(lock, HOLDER_OWNER_BITS))
        return (struct holder){0};
    return (struct holder){site & ADDRESS_BITS, (kprf_ref)owner,
                           (uint32_t)((owner & HOLDER_OWNER_BITS) >> 32)};
}

/* The lock may change hands while a waiter does this, and the last to write must be right. */
static void publish(uintptr_t lock, uint64_t now)
{
    struct kprf_wait *record = load_relaxed(&contest_of(holders_note_of(lock))->record);
    struct holder shown, present = holder_of(lock);

    if (!record || !gate_is_open() || record->object != lock)
        return;
    do {
        shown = present;
        record->present = (struct kprf_hold){
            {shown.site ? shown.site - 1 : 0, 0, shown.context}, (int32_t)shown.tid, .tick = now};
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
        present = holder_of(lock);
    } while (memcmp(&shown, &present, sizeof shown) != 0);
}

/* The note stays with the lock that is waited for, and another that shares it goes without. */
void holders_take_awaited(uintptr_t lock, struct holder taker)
{
    struct holder_note *note = holders_note_of(lock);

    if (note->lock != lock)
        return;
    uint64_t now = contest_of(note)->since = clock_now();
    holders_write(note, lock, taker);
    publish(lock, now);
}

void holders_share(uintptr_t lock, struct holder taker)
{
    struct share *share = shares;

    while (share->lock && share->lock != lock && share < shares + SHARES_REMEMBERED - 1)
        share++;
    *share = (struct share){lock, taker};
    if (!holder_of(lock).site)
        holders_take(lock, taker);
}

static struct holder give_up_share(uintptr_t lock)
{
    for (struct share *share = shares; share < shares + SHARES_REMEMBERED; share++) {
        if (share->lock == lock) {
            share->lock = 0;
            return share->holder;
        }
    }
    return (struct holder){0};
}

/* A long hold is remembered for as long again as it lasted, for the threads that are still to
 * wake from it. One by an unknown holder counts too, or a brief one would get its blame. */
static void end_hold(struct contest *contest, struct holder holder, uint64_t now)
{
    uint64_t held = ticks_between(contest->since, now);

    if (held + ticks_between(contest->longest_end, contest->since) < contest->longest_ticks)
        return;
    contest->longest = holder;
    contest->longest_ticks = held;
    contest->longest_end = now;
}

void holders_release_slowly(uintptr_t lock)
{
    struct holder_note *note = holders_note_of(lock);
    const struct holder shared = give_up_share(lock), noted = holder_of(lock);
    bool is_noted = noted.site && noted.tid == holders_tid;

    if (is_noted)
        note->site = 0;
    if (!load_relaxed(&note->waiters) || note->lock != lock)
        return;
    uint64_t now = clock_now();
    end_hold(contest_of(note), is_noted ? noted : shared, now);
    publish(lock, now);
}

struct holder holders_await(uintptr_t lock, uint64_t now)
{
    struct holder_note *note = holders_note_of(lock);

    if (atomic_add(&note->waiters, 1) == 0) {
        *contest_of(note) = (struct contest){.since = now};
        if (note->lock != lock)
            holders_write(note, lock, (struct holder){0});
    }
    return holder_of(lock);
}

void holders_show(uintptr_t lock, struct kprf_wait *record)
{
    const struct holder_note *note = holders_note_of(lock);

    if (note->lock != lock || record->object != lock)
        return;
    store_release(&contest_of(note)->record, record);
    publish(lock, clock_now());
}

/* A hold that has not ended is that of a wait that timed out, or of an owner that died. */
struct holder holders_finish(uintptr_t lock, uint64_t began)
{
    struct holder_note *note = holders_note_of(lock);
    const struct contest *contest = contest_of(note);
    struct holder blamed = holder_of(lock);

    if (note->lock == lock) {
        uint64_t open = blamed.site ? ticks_between(MAX(began, contest->since), clock_now()) : 0;
        if (MIN(contest->longest_ticks, ticks_between(began, contest->longest_end)) > open)
            blamed = contest->longest;
    }
    /* A fork in a handler has zeroed the count. */
    if (load_relaxed(&note->waiters))
        atomic_add(&note->waiters, UINT64_MAX);
    return blamed;
}
