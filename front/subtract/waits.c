/* Waits, and where the threads' lives went. */
#include <stdlib.h>

#include "base/memory.h"
#include "kprf_format/waits.h"
#include "load/proc.h"
#include "subtract/copies.h"
#include "subtract/subtract.h"

static void settle_life(struct kprf_life *life, int32_t pid, const struct kprf_thread *thread)
{
    struct kprf_life_times now;

    if (thread && proc_read_life(pid, thread->tid, &now)) {
        life->sum.elapsed_ns += minus(now.elapsed_ns, life->mark.elapsed_ns);
        life->sum.running_ns += minus(now.running_ns, life->mark.running_ns);
        life->sum.preempted_ns += minus(now.preempted_ns, life->mark.preempted_ns);
    } else {
        life->flags |= KPRF_LIFE_NO_RUNNING | KPRF_LIFE_NO_PREEMPTED;
    }
    life->mark = (struct kprf_life_times){0};
}

void subtract_prepare(struct image *image, int32_t pid)
{
    struct copy copy = {0};
    struct problem problem;

    if (records_index(&copy.records, image, &problem))
        records_expect(&copy.records, KPRF_SECTION_LIVES, sizeof(struct kprf_life));
    for (struct cursor at = records_of(&copy.records, KPRF_SECTION_LIVES); cursor_next(&at);) {
        struct kprf_life *life = changeable(&at);
        if (life->mark.elapsed_ns && image->live)
            settle_life(life, pid, record_at(&copy, KPRF_SECTION_THREADS, life->thread));
    }
    records_free(&copy.records);
}

void settle_waits(struct copy *copy)
{
    struct records *records = &copy->records;
    struct {
        uint64_t ticks, unfinished;
    } *sums = allocate(records->sets[KPRF_SECTION_CONTEXTS].count, sizeof *sums);
    struct cursor context;

    for (struct cursor at = records_of(records, KPRF_SECTION_WAITS); cursor_next(&at);) {
        const struct kprf_wait *wait = at.record;
        if (records_find(records, KPRF_SECTION_CONTEXTS, wait->waiter.context, &context)) {
            sums[context.index].ticks += wait->ticks;
            sums[context.index].unfinished += wait->unfinished;
        }
    }
    for (struct cursor at = records_of(records, KPRF_SECTION_WAITS); cursor_next(&at);) {
        struct kprf_wait *wait = changeable(&at);
        if (!records_find(records, KPRF_SECTION_CONTEXTS, wait->waiter.context, &context))
            continue;
        uint64_t unclaimed =
            minus(((const struct kprf_context *)context.record)->ticks, sums[context.index].ticks);
        uint64_t each = scale(unclaimed, 1, sums[context.index].unfinished);
        wait->ticks += each * wait->unfinished;
        wait->max_ticks = greatest(wait->max_ticks, wait->unfinished ? each : 0);
    }
    free(sums);
}

/* By function record, from the tallies of the window. */
static uint64_t *find_longest_calls(struct records *records)
{
    uint64_t *longest = allocate(records->sets[KPRF_SECTION_FUNCTIONS].count, sizeof *longest);

    for (struct cursor at = records_of(records, KPRF_SECTION_TALLIES); cursor_next(&at);) {
        const struct kprf_tally *tally = at.record;
        uint32_t function = records_index_of(records, KPRF_SECTION_FUNCTIONS, tally->function);
        if (function != NO_ID)
            longest[function] = greatest(longest[function], tally->max);
    }
    return longest;
}

/* A maximum from before the window gives way to the tightest bound that the window has. */
static void subtract_wait(struct copy *after, const uint64_t *longest, struct kprf_wait *now,
                          const struct kprf_wait *then)
{
    const struct kprf_context *context =
        record_at(after, KPRF_SECTION_CONTEXTS, now->waiter.context);
    uint32_t function =
        records_index_of(&after->records, KPRF_SECTION_FUNCTIONS, context ? context->function : 0);

    TAKE_OFF(now, then, count);
    TAKE_OFF(now, then, ticks);
    if (now->max_ticks <= then->max_ticks && function != NO_ID && longest[function] &&
        !now->unfinished)
        now->max_ticks = least(now->max_ticks, longest[function]);
    now->max_ticks = least(now->max_ticks, now->ticks);
}

/* A wait is filed again as it ends, if its holder or its descriptor's name has changed. So one that
 * was open in `before` may have left its earlier part in another record of its context. */
static void follow_moved_waits(struct copies *copies)
{
    struct records *records = &copies->after.records;
    uint64_t *moved = allocate(records->sets[KPRF_SECTION_CONTEXTS].count, sizeof *moved);

    for (int pass = 0; pass < 2; pass++)
        for (struct cursor at = records_of(records, KPRF_SECTION_WAITS); cursor_next(&at);) {
            struct kprf_wait *now = changeable(&at);
            const struct kprf_wait *then = earlier(copies, &at);
            uint32_t context =
                records_index_of(records, KPRF_SECTION_CONTEXTS, now->waiter.context);
            uint64_t ticks_then = then ? then->ticks : 0;
            if (context == NO_ID)
                continue;
            if (pass == 0) {
                moved[context] += minus(ticks_then, now->ticks);
            } else if (moved[context] && minus(now->ticks, ticks_then) >= moved[context] &&
                       now->max_ticks >= moved[context]) {
                now->ticks -= moved[context];
                now->max_ticks = least(now->max_ticks, now->ticks);
                now->count = minus(now->count, 1);
                moved[context] = 0;
            }
        }
    free(moved);
}

static void subtract_life(struct kprf_life *now, const struct kprf_life *then)
{
    now->flags |= then->flags;
    TAKE_OFF(now, then, sum.elapsed_ns);
    TAKE_OFF(now, then, sum.running_ns);
    TAKE_OFF(now, then, sum.preempted_ns);
}

void subtract_waits(struct copies *copies)
{
    struct copy *after = &copies->after;
    uint64_t *longest = find_longest_calls(&after->records);

    follow_moved_waits(copies);
    for (struct cursor at = records_of(&after->records, KPRF_SECTION_WAITS); cursor_next(&at);)
        if (earlier(copies, &at))
            subtract_wait(after, longest, changeable(&at), earlier(copies, &at));
    SUBTRACT_EACH(copies, KPRF_SECTION_LIVES, subtract_life);
    free(longest);
}
