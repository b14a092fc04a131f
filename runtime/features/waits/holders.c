#include "features/waits/holders.h"

#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"

_Alignas(ARCH_LARGEST_PAGE) struct holder_note holder_notes[1 << HOLDER_NOTE_BITS];

void holders_start(void)
{
    /* That zeroes the pages without touching them, unless the program has locked its memory. */
    if (madvise(holder_notes, sizeof holder_notes, MADV_DONTNEED) != 0)
        memset(holder_notes, 0, sizeof holder_notes);
}

static uint64_t ticks_between(uint64_t from, uint64_t to)
{
    return MAX(from, to) - from;
}

/* A long hold is remembered for as long again as it lasted, for the threads that are still to
 * wake from it. */
static void pass_on(struct holder_note *note, struct holder taker, uint64_t now)
{
    uint64_t held = ticks_between(note->since, now);

    if (held + ticks_between(note->longest_end, note->since) >= note->longest_ticks) {
        note->longest_site = note->site;
        note->longest_context = note->context;
        note->longest_ticks = held;
        note->longest_end = now;
    }
    note->site = taker.site;
    note->context = taker.context;
    note->since = now;
}

void holders_overtake(uintptr_t lock, struct holder taker)
{
    struct holder_note *note = holders_note_of(lock);

    if (note->lock == lock)
        pass_on(note, taker, clock_now());
}

struct holder holders_await(uintptr_t lock, uint64_t now)
{
    struct holder_note *note = holders_note_of(lock);

    if (atomic_add(&note->waiters, 1) == 0) {
        note->since = now;
        note->longest_ticks = 0;
        if (note->lock != lock) {
            note->lock = lock;
            note->site = note->context = 0;
        }
    }
    return note->lock == lock ? (struct holder){note->site, note->context} : (struct holder){0};
}

struct holder holders_finish(uintptr_t lock, uint64_t began, struct holder taker)
{
    struct holder_note *note = holders_note_of(lock);
    struct holder blamed = {0};

    if (note->lock == lock) {
        uint64_t now = clock_now(), last = ticks_between(MAX(began, note->since), now);
        blamed = MIN(note->longest_ticks, ticks_between(began, note->longest_end)) > last
                     ? (struct holder){note->longest_site, note->longest_context}
                     : (struct holder){note->site, note->context};
        if (taker.site)
            pass_on(note, taker, now);
    }
    /* A fork in a handler has zeroed the count. */
    if (load_relaxed(&note->waiters))
        atomic_add(&note->waiters, UINT64_MAX);
    return blamed;
}
