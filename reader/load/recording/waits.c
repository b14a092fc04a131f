/* What threads waited for. A wait's context measures all its calls, and the records divide them.
 *
 * Whatever a context has beyond its records is unclaimed: waits that are still open, were left by a
 * jump or a cancellation, began while recording was stopped, or found no room for a record. */
#include <stdlib.h>

#include "load/recording/lives.h"
#include "load/recording/waiters.h"

/* One path's waits. The path may have several context records. */
struct account {
    kprf_ref parent;
    struct place place;
    uint64_t calls, ticks, open_count; /* by the contexts */
    uint64_t claimed_calls, claimed_ticks, unfinished;
    uint32_t kind;
};

struct accounts {
    struct account *items; /* with room for one for each context record */
    uint32_t count;
    struct lookup ids;
};

static struct account *account_of(struct accounts *accounts, struct place place)
{
    uint32_t id = lookup_add(&accounts->ids, &place, sizeof place, accounts->count);

    if (id == accounts->count)
        accounts->items[accounts->count++].place = place;
    return &accounts->items[id];
}

/* The frame of an imported function also holds the calls that did not have to wait. */
static bool holds_only_waits(struct recording *recording, const struct kprf_context *context)
{
    struct cursor function;

    return has_own_function(context) &&
           records_find(&recording->records, KPRF_SECTION_FUNCTIONS, context->function,
                        &function) &&
           RECORD_AT(&function, struct kprf_function).flags & KPRF_FUNCTION_WAIT;
}

static void add_contexts(struct recording *recording, struct accounts *accounts)
{
    for (struct cursor at = records_of(&recording->records, KPRF_SECTION_CONTEXTS);
         cursor_next(&at);) {
        const struct kprf_context *context = at.record;
        if (recording->places[at.index].function == NO_ID || !holds_only_waits(recording, context))
            continue;
        struct account *account = account_of(accounts, recording->places[at.index]);
        account->parent = context->parent;
        account->calls = plus(account->calls, context->calls);
        account->ticks = plus(account->ticks, plus(context->ticks, open_ticks(recording, &at)));
        account->open_count += context->opened_at != 0;
    }
}

static void claim(struct account *account, const struct kprf_wait *record)
{
    account->claimed_calls = plus(account->claimed_calls, record->count);
    account->claimed_ticks = plus(account->claimed_ticks, record->ticks);
    account->unfinished = plus(account->unfinished, record->unfinished);
    account->kind = record->kind;
}

static struct wait wait_at(struct recording *recording, const struct account *account,
                           const struct kprf_wait_caller *waiter)
{
    const struct place *place = &account->place;

    return (struct wait){place->tree,     place->context,
                         place->function, waiter_function(recording, waiter, false),
                         NO_ID,           .kind = account->kind};
}

static void read_wait(struct recording *recording, const struct kprf_wait *record,
                      const struct account *account)
{
    uint64_t unfinished_ticks = scale(minus(account->ticks, account->claimed_ticks),
                                      record->unfinished, account->unfinished);

    if (!record->count && !record->ticks && !unfinished_ticks)
        return;
    struct wait wait = wait_at(recording, account, &record->waiter);
    char *object = waiter_object(recording, record);
    wait.holder =
        waiter_function(recording, &record->holder, recording->process->mode == KPRF_MODE_LIGHT);
    wait.object = object;
    wait.count = record->count;
    wait.open_count = least(record->unfinished, account->open_count);
    wait.total_ns = ns_of(recording, plus(record->ticks, unfinished_ticks));
    wait.max_ns = ns_of(
        recording, greatest(record->max_ticks, scale(unfinished_ticks, 1, record->unfinished)));
    profile_add_wait(recording->profile, &wait);
    free(object);
}

/* These have no object. A context's clock and its records' may differ by a trifle. */
static void read_unclaimed(struct recording *recording, const struct account *account)
{
    enum { TRIFLES = 20 };
    uint64_t ticks = account->unfinished ? 0 : minus(account->ticks, account->claimed_ticks);
    uint64_t count = minus(account->calls, account->claimed_calls);

    if (!count && ticks <= account->claimed_ticks / TRIFLES)
        return;
    struct wait wait =
        wait_at(recording, account, &(struct kprf_wait_caller){.context = account->parent});
    wait.count = count;
    wait.open_count = account->unfinished ? 0 : account->open_count;
    wait.total_ns = ns_of(recording, ticks);
    wait.max_ns = wait.total_ns / greatest(count, 1);
    profile_add_wait(recording->profile, &wait);
}

static bool find_place(struct recording *recording, const struct kprf_wait *record,
                       struct place *place)
{
    *place = place_of(recording, record->waiter.context);
    return place->function != NO_ID;
}

static void read_records(struct recording *recording)
{
    struct records *records = &recording->records;
    struct accounts accounts = {
        .items = allocate(records->sets[KPRF_SECTION_CONTEXTS].count, sizeof(struct account))};
    struct place place;

    add_contexts(recording, &accounts);
    records_expect(records, KPRF_SECTION_WAITS, offsetof(struct kprf_wait, writer_state));
    for (struct cursor at = records_of(records, KPRF_SECTION_WAITS); cursor_next(&at);)
        if (find_place(recording, at.record, &place))
            claim(account_of(&accounts, place), at.record);
    for (struct cursor at = records_of(records, KPRF_SECTION_WAITS); cursor_next(&at);)
        if (find_place(recording, at.record, &place))
            read_wait(recording, at.record, account_of(&accounts, place));
    for (uint32_t id = 0; id < accounts.count; id++)
        read_unclaimed(recording, &accounts.items[id]);
    lookup_clear(&accounts.ids);
    free(accounts.items);
}

void read_waits(struct recording *recording)
{
    struct records *records = &recording->records;
    struct waits *waits = &recording->profile->waits;

    read_lives(recording);
    records_expect(records, KPRF_SECTION_WAIT_SUMMARY, sizeof(struct kprf_wait_summary));
    for (struct cursor at = records_of(records, KPRF_SECTION_WAIT_SUMMARY); cursor_next(&at);) {
        waits->recorded = true;
        waits->flags |= ((const struct kprf_wait_summary *)at.record)->flags;
    }
    if (waits->flags & KPRF_WAITS_STATIC)
        profile_warn(recording->profile,
                     "The waits of a static program cannot be seen; link it dynamically.");
    if (waits->flags & KPRF_WAITS_UNBOUND)
        profile_warn(recording->profile,
                     "Some libraries' waits are missing, as their calls could not be redirected; "
                     "LD_BIND_NOW=1 may help.");
    if (waits->recorded)
        read_records(recording);
}
