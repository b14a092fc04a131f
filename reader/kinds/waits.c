/* What threads waited for. A wait's context measures all its calls, and the records divide them.
 *
 * Whatever a context has beyond its records is unclaimed: waits that are still open, were left by a
 * jump or a cancellation, began while recording was stopped, or found no room for a record. */
#include <stdlib.h>

#include "load/recording/waiters.h"
#include "load/recording/window.h"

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
    /* The latest that is known of each lock's holder. */
    struct kprf_hold *holds;
    uint32_t hold_count;
    struct lookup hold_ids;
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
                         NO_ID,           .kind = account->kind,
                         .thread = NO_ID};
}

static struct kprf_hold *hold_of(struct accounts *accounts, uint64_t object)
{
    uint32_t id = lookup_add(&accounts->hold_ids, &object, sizeof object, accounts->hold_count);

    if (id == accounts->hold_count)
        APPEND(accounts->holds, accounts->hold_count, (struct kprf_hold){0});
    return &accounts->holds[id];
}

static void note_hold(struct accounts *accounts, const struct kprf_wait *record)
{
    if (record->present.tick && record->present.tick > hold_of(accounts, record->object)->tick)
        *hold_of(accounts, record->object) = record->present;
}

static uint32_t holder_function(struct recording *recording, const struct kprf_wait_caller *holder)
{
    return waiter_function(recording, holder, recording->process->mode == KPRF_MODE_LIGHT);
}

/* A wait that is still open is behind whoever has the lock by now. */
static void read_wait(struct recording *recording, const struct kprf_wait *record,
                      const struct account *account, struct accounts *accounts)
{
    uint64_t unfinished_ticks = scale(minus(account->ticks, account->claimed_ticks),
                                      record->unfinished, account->unfinished);

    if (!record->count && !record->ticks && !unfinished_ticks)
        return;
    struct wait ended = wait_at(recording, account, &record->waiter);
    char *object = waiter_object(recording, record);

    ended.holder = holder_function(recording, &record->holder);
    ended.object = object;
    struct wait open = ended;
    open.count = least(record->unfinished, record->count);
    open.open_count = least(record->unfinished, account->open_count);
    open.thread = open.open_count ? open.tree : NO_ID;
    open.total_ns = ns_of(recording, unfinished_ticks);
    open.max_ns = scale(open.total_ns, 1, record->unfinished);
    const struct kprf_hold *hold = open.open_count ? hold_of(accounts, record->object) : NULL;
    if (hold && hold->tick) {
        open.holder = holder_function(recording, &hold->holder);
        open.holder_tid = hold->tid;
    }
    ended.count = record->count - open.count;
    ended.total_ns = minus(ns_of(recording, plus(record->ticks, unfinished_ticks)), open.total_ns);
    ended.max_ns = ns_of(recording, record->max_ticks);
    if (ended.count || record->ticks)
        profile_put(recording->profile, KIND_wait, &ended);
    if (open.count || unfinished_ticks)
        profile_put(recording->profile, KIND_wait, &open);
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
    wait.thread = wait.open_count ? wait.tree : NO_ID;
    wait.total_ns = ns_of(recording, ticks);
    wait.max_ns = wait.total_ns / greatest(count, 1);
    profile_put(recording->profile, KIND_wait, &wait);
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
    for (struct cursor at = records_of(records, KPRF_SECTION_WAITS); cursor_next(&at);) {
        note_hold(&accounts, &RECORD_AT(&at, struct kprf_wait));
        if (find_place(recording, at.record, &place))
            claim(account_of(&accounts, place), at.record);
    }
    for (struct cursor at = records_of(records, KPRF_SECTION_WAITS); cursor_next(&at);)
        if (find_place(recording, at.record, &place))
            read_wait(recording, at.record, account_of(&accounts, place), &accounts);
    for (uint32_t id = 0; id < accounts.count; id++)
        read_unclaimed(recording, &accounts.items[id]);
    lookup_clear(&accounts.ids);
    lookup_clear(&accounts.hold_ids);
    free(accounts.holds);
    free(accounts.items);
}

static void read_waits(struct recording *recording)
{
    struct records *records = &recording->records;
    struct waits *waits = &recording->profile->waits;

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

/* Gives the time of unfinished waits to their records, now that the contexts are settled. */
static void settle_waits(struct recording *copy)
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
static void subtract_wait(struct records *later, const uint64_t *longest, struct kprf_wait *now,
                          const struct kprf_wait *then)
{
    const struct kprf_context *context =
        record_at(later, KPRF_SECTION_CONTEXTS, now->waiter.context);
    uint32_t function =
        records_index_of(later, KPRF_SECTION_FUNCTIONS, context ? context->function : 0);

    TAKE_OFF(now, then, count);
    TAKE_OFF(now, then, ticks);
    if (now->max_ticks <= then->max_ticks && function != NO_ID && longest[function] &&
        !now->unfinished)
        now->max_ticks = least(now->max_ticks, longest[function]);
    now->max_ticks = least(now->max_ticks, now->ticks);
}

/* A wait is filed again as it ends, if its holder or its descriptor's name has changed. So one that
 * was open at the start may have left its earlier part in another record of its context. */
static void follow_moved_waits(struct window *window)
{
    struct records *records = &window->later;
    uint64_t *moved = allocate(records->sets[KPRF_SECTION_CONTEXTS].count, sizeof *moved);

    for (int pass = 0; pass < 2; pass++)
        for (struct cursor at = records_of(records, KPRF_SECTION_WAITS); cursor_next(&at);) {
            struct kprf_wait *now = changeable(&at);
            const struct kprf_wait *then = earlier(window, &at);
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

static void subtract_waits(struct window *window)
{
    uint64_t *longest = find_longest_calls(&window->later);

    follow_moved_waits(window);
    for (struct cursor at = records_of(&window->later, KPRF_SECTION_WAITS); cursor_next(&at);)
        if (earlier(window, &at))
            subtract_wait(&window->later, longest, changeable(&at), earlier(window, &at));
    free(longest);
}

static uint32_t count_summaries(const struct profile *profile)
{
    return profile->waits.recorded;
}

static bool get_summary(const struct profile *profile, uint32_t id, void *record)
{
    *(struct kprf_wait_summary *)record = (struct kprf_wait_summary){.flags = profile->waits.flags};
    return id == 0;
}

static uint32_t add_summary(struct profile *profile, const void *record)
{
    profile->waits.recorded = true;
    profile->waits.flags |= ((const struct kprf_wait_summary *)record)->flags;
    return 0;
}

const struct kind wait_summary_kind = {
    .name = "wait summary",
    .sections = SECTIONS({KPRF_SECTION_WAIT_SUMMARY, 8, NULL}),
    .merged_section = 280,
    .fields = FIELDS(NUMBER(kprf_wait_summary, flags, ANY_BITS)),
    .count_records = count_summaries,
    .get = get_summary,
    .add = add_summary,
};

static void free_rows(struct profile *profile)
{
    free(profile->waits.rows);
}

const struct kind wait_kind = {
    .name = "waits",
    .sections = SECTIONS({KPRF_SECTION_WAITS, 80, NULL}),
    .read = read_waits,
    .settle = settle_waits,
    .subtract = subtract_waits,
    KEPT_IN(waits.items, waits.count),
    .merged_section = 281,
    .fields = FIELDS(ID(wait, tree, tree, KEY), ID(wait, context, context, KEY | OPTIONAL),
                     ID(wait, call, function, KEY), ID(wait, waiter, function, KEY | OPTIONAL),
                     ID(wait, holder, function, KEY | OPTIONAL), NUMBER(wait, kind, FIRST_KNOWN),
                     TEXT(wait, object, KEY | OPTIONAL), NUMBER(wait, count, SUM),
                     NUMBER(wait, total_ns, SUM), NUMBER(wait, max_ns, GREATEST),
                     NUMBER(wait, open_count, SUM), NUMBER(wait, holder_tid, KEY | LATER),
                     ID(wait, thread, thread, KEY | OPTIONAL | LATER)),
    .finish = waits_finish,
    .free = free_rows,
};
