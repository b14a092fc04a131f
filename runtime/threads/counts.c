#include "threads/counts.h"

#include <sys/mman.h>

#include "base/guests.h"
#include "base/heap.h"
#include "base/lock.h"
#include "threads/threads.h"

/* The second half serves while the thread is not recording. */
#define TABLE_SIZE (sizeof(struct kprf_arc *) * 2 * COUNTS_SLOTS)

struct kprf_arc *no_counts[COUNTS_SLOTS];

THREAD_LOCAL struct kprf_arc **own_counts = no_counts;

/* A thread that ended without telling us has taken its TLS with it. */
void counts_close_all(void)
{
    for (struct thread *thread = threads_first(); thread; thread = thread->next) {
        if (thread->counts.open && (thread == threads_own() || !threads_is_gone(thread)))
            store_release(thread->counts.open, &no_counts[0]);
        thread->counts.open = NULL;
    }
}

/* After its last destructor, a thread's TLS may go at any moment. */
static bool may_open(const struct lane *lane)
{
    const struct thread *thread = lane->thread;

    return gate_is_open() && lane->switches_seen == changes.switches && !guests_exist() &&
           !(thread->has_ended && thread->record->state == KPRF_THREAD_ENDED);
}

static void open_table(struct lane *lane)
{
    struct counts *counts = &lane->thread->counts;

    lock_write();
    /* A child of _Fork or a raw clone runs no handler, and must not count in its parent's file. */
    if (!counts->table && (counts->table = heap_alloc(TABLE_SIZE)))
        madvise(counts->table, TABLE_SIZE, MADV_WIPEONFORK);
    if (counts->table && may_open(lane)) {
        own_counts = counts->table + (lane->is_recording ? 0 : COUNTS_SLOTS);
        counts->open = &own_counts;
    }
    lock_release();
}

void counts_open(struct lane *lane, uint32_t slot, struct kprf_arc *arc)
{
    struct counts *counts = &lane->thread->counts;

    /* A handler's lane may never catch up again, and so could not vouch for its arcs. */
    if (lane->outer)
        return;
    if (own_counts == no_counts)
        open_table(lane);
    if (!counts->table)
        return;
    counts->used = MAX(counts->used, slot + 1);
    counts->table[slot + (lane->is_recording ? 0 : COUNTS_SLOTS)] = arc;
}

void counts_empty(struct counts *counts)
{
    for (uint32_t slot = 0; slot < counts->used; slot++)
        if (counts->table[slot])
            counts->table[slot] = NULL;
}

void counts_free(struct counts *counts)
{
    heap_free(counts->table, TABLE_SIZE);
}
