#include "threads/counts.h"

#include <string.h>

#include "base/guests.h"
#include "base/heap.h"
#include "base/lock.h"
#include "code/functions.h"
#include "threads/threads.h"

#define FIRST_CAPACITY 64
#define MOST_SLOTS (1 << 20)

THREAD_LOCAL kprf_count *own_counts;

static struct routine *first, *last;
static uint32_t slot_count;
/* The last whose slot is named in the profile. */
static const struct routine *named;

static uint32_t capacity_for(uint32_t slots)
{
    uint32_t capacity = FIRST_CAPACITY;

    while (capacity < slots)
        capacity *= 2;
    return capacity;
}

/* A thread that ended without telling us has taken its TLS with it. */
void counts_close_all(void)
{
    for (struct thread *thread = threads_first(); thread; thread = thread->next) {
        if (thread->counts.open && (thread == threads_own() || !threads_is_gone(thread)))
            store_release(thread->counts.open, NULL);
        thread->counts.open = NULL;
    }
}

/* Names the next slot in the profile. Needs the write lock. */
static bool name_slot(struct routine *routine, kprf_ref function)
{
    const struct kprf_counted record = {.function = function > FUNCTION_DROPPED ? function : 0};

    if (!store_add(KPRF_SECTION_COUNTED, &record, sizeof record))
        return false;
    routine->record = record.function ? store_at(record.function) : NULL;
    if (routine->record && routine->is_inlined)
        atomic_or(&routine->record->flags, KPRF_FUNCTION_INLINED);
    store_release(&named, routine);
    return true;
}

bool counts_give_slot(struct routine *routine, kprf_ref function)
{
    if (routine_was_counted(routine) || slot_count == MOST_SLOTS)
        return routine_was_counted(routine);
    bool may_name = function && named == last;
    routine->slot = slot_count;
    store_release(last ? &last->next_slot : &first, routine);
    last = routine;
    store_release(&slot_count, slot_count + 1);
    if (!may_name || !name_slot(routine, function) ||
        capacity_for(slot_count) != capacity_for(routine->slot))
        counts_close_all();
    return true;
}

struct routine *counts_first_routine(void)
{
    return first;
}

/* A function is looked up without the lock, as that may need the loader's. */
static bool name_slots(void)
{
    bool has_room = true;

    for (const struct routine *before; has_room && (before = load_acquire(&named)) != last;) {
        struct routine *routine = before ? before->next_slot : first;
        lock_read();
        bool is_loaded = routines_is_loaded(routine);
        lock_release();
        kprf_ref function = is_loaded ? functions_at(routine->start) : 0;
        lock_write();
        has_room = named != before || name_slot(routine, function);
        lock_release();
    }
    return has_room;
}

/* The smaller section keeps what it has counted. */
static kprf_count *in_profile(struct thread *thread, uint32_t slots, uint64_t resets)
{
    const struct pool shape = {.kind = KPRF_SECTION_COUNTS,
                               .record_size = sizeof(kprf_count),
                               .rank = STORE_NAMES,
                               .owner = store_ref(thread->record)};
    struct counts *counts = &thread->counts;

    if (slots > counts->capacity) {
        lock_write();
        struct kprf_section *section = store_section(&shape, capacity_for(slots));
        if (section) {
            counts->in_profile = store_record(section, 0);
            counts->capacity = capacity_for(slots);
            store_release(&section->count, counts->capacity);
        }
        lock_release();
    }
    /* A count that was under way during a reset may have written the old number back. */
    if (counts->resets_seen != resets && counts->in_profile)
        memset(counts->in_profile, 0, counts->capacity * sizeof(kprf_count));
    counts->resets_seen = resets;
    return slots <= counts->capacity ? counts->in_profile : NULL;
}

/* An interrupted stub may yet use the smaller block, so that is never freed. */
static kprf_count *in_scratch(struct counts *counts, uint32_t slots)
{
    if (slots > counts->scratch_capacity) {
        lock_write();
        counts->scratch = heap_alloc(capacity_for(slots) * sizeof(kprf_count));
        counts->scratch_capacity = counts->scratch ? capacity_for(slots) : 0;
        lock_release();
    }
    return counts->scratch;
}

/* NULL if there is no room. */
static kprf_count *open_counts(struct lane *lane)
{
    struct thread *thread = lane->thread;
    uint32_t slots = load_acquire(&slot_count);
    kprf_count *counts = NULL;

    if (!lane->is_recording)
        counts = in_scratch(&thread->counts, slots);
    else if (!store_is_full(STORE_NAMES) && name_slots())
        counts = in_profile(thread, slots, lane->resets_seen);
    /* After its last destructor, a thread's TLS may go at any moment. */
    lock_write();
    if (slots == slot_count && lane->switches_seen == changes.switches && !guests_exist() &&
        !(thread->has_ended && thread->record->state == KPRF_THREAD_ENDED)) {
        own_counts = counts;
        thread->counts.open = &own_counts;
    }
    lock_release();
    return counts;
}

void counts_add(struct lane *lane, uint32_t slot)
{
    kprf_count *counts = own_counts;

    if (!counts) {
        shield_raise();
        counts = open_counts(lane);
        shield_lower();
    }
    if (counts)
        arch_increment(&counts[slot]);
    else if (lane->is_recording)
        atomic_add(&store_process->lost_calls, 1);
}

void counts_free(struct counts *counts)
{
    heap_free(counts->scratch, counts->scratch_capacity * sizeof(kprf_count));
}

void counts_forget(void)
{
    named = NULL;
    counts_close();
    /* The parent may have been half way through giving a slot. */
    for (struct routine *routine = first; routine; routine = routine->next_slot) {
        routine->record = NULL;
        last = routine;
        slot_count = routine->slot + 1;
    }
}
