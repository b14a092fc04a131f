/* The times of `light` mode. A timed record's self time is measured, and includes all that ran
 * within it untimed. Its samples divide that time. One path may have a timed record and a counted
 * one, so this goes by records and not by contexts. */
#include <stdlib.h>

#include "load/recording/accounts.h"

#define NOT_SAMPLED "[not sampled]"
/* Samples stand for twice their time at most, and this much more. Any rest had none coming. */
#define MOST_UNSAMPLED_NS 16000000

static void add_costs(struct account *accounts, uint32_t index, uint64_t count, uint64_t each)
{
    if (index != NO_ID)
        accounts[index].costs = plus(accounts[index].costs, scale(count, each, 1));
}

static void collect_record(struct recording *recording, struct account *accounts,
                           const struct cursor *at)
{
    const struct kprf_context *record = at->record;
    const struct kprf_hook_cost *cost = hook_cost_of(recording, record);
    const struct lineage *lineage = &recording->lineages[at->index];
    struct account *account = &accounts[at->index];

    if (recording->places[at->index].context == NO_ID || record->flags & KPRF_CONTEXT_IDLE)
        return;
    add_costs(accounts, lineage->timed, record->overhead_ticks, MILLITICKS);
    if (lineage->timed != at->index) {
        add_costs(accounts, lineage->timed, record->calls, cost->untimed);
        return;
    }
    account->ticks = plus(record->ticks, open_ticks(recording, at));
    account->stretches = plus(account->stretches, record->calls);
    add_costs(accounts, at->index, record->calls, cost->inner);
    add_costs(accounts, lineage->timed_above, record->calls, cost->outer);
    if (lineage->timed_above != NO_ID)
        accounts[lineage->timed_above].stretches =
            plus(accounts[lineage->timed_above].stretches, record->calls);
    if (!recording->continues[at->index])
        charge_hooks(recording, recording->places[at->index], cost, record->calls, 0);
}

/* A record lasts at least as long as those below it. Hooks that cost more than its self time are
 * taken from its caller's instead. */
static void find_self_times(struct recording *recording, struct account *accounts, uint32_t count)
{
    struct running_sum sum = {0};

    while (count--) {
        uint32_t index = recording->top_down[count], above = recording->lineages[index].timed_above;
        struct account *account = &accounts[index];
        uint64_t self = minus(account->ticks, account->ticks_below);
        uint64_t paid = least(account->costs / MILLITICKS, self);
        account->raw_ns = next_ns(recording, &sum, self);
        account->net_ns = scale(account->raw_ns, self - paid, self);
        add_costs(accounts, above, 1, account->costs - paid * MILLITICKS);
        if (above != NO_ID)
            accounts[above].ticks_below =
                plus(accounts[above].ticks_below, plus(self, account->ticks_below));
    }
}

/* What the timed records leave of each thread's life. A suspended thread's life has more in it. */
static void open_threads_accounts(const struct recording *recording,
                                  const struct accounts *accounts)
{
    struct account *own = accounts->all + accounts->record_count;
    bool has_only_wrappers = recording->profile->processes[0].traits & PROCESS_ONLY_SAMPLED;

    for (const struct account *at = accounts->all; at < own; at++) {
        if (!at->raw_ns || at->place.tree == NO_ID)
            continue;
        own[at->place.tree].raw_ns = plus(own[at->place.tree].raw_ns, at->raw_ns);
        own[at->place.tree].net_ns = plus(own[at->place.tree].net_ns, at->net_ns);
    }
    for (uint32_t tree = 0; tree < accounts->count - accounts->record_count; tree++) {
        const struct thread *thread = &recording->profile->threads[tree];
        const struct account timed = own[tree];
        own[tree] = (struct account){.place = {tree, NO_ID, NO_ID}};
        if (!is_followed(recording, tree) || thread->sleep_ns)
            continue;
        uint64_t overhead =
            has_only_wrappers ? minus(thread->overhead_ns, timed.raw_ns - timed.net_ns) : 0;
        own[tree].raw_ns = own[tree].net_ns =
            minus(recording->lives[tree].sum.elapsed_ns, plus(timed.raw_ns, overhead));
        own[tree].stretches = own[tree].net_ns / recording->process->sample_period_ns;
    }
}

struct account *account_of(const struct recording *recording, const struct accounts *accounts,
                           const struct sampled *sampled)
{
    uint32_t timed = sampled->anchor == NO_ID ? NO_ID : recording->lineages[sampled->anchor].timed;
    size_t own = (size_t)accounts->record_count + sampled->place.tree;

    if (timed != NO_ID)
        return accounts->all + timed;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): allocate() never gives NULL */
    return accounts->all[own].net_ns ? accounts->all + own : NULL;
}

static void collect_samples(const struct recording *recording, const struct accounts *accounts)
{
    for (uint32_t i = 0; i < recording->sampled_count; i++) {
        const struct sampled *sampled = &recording->sampled[i];
        struct account *account = account_of(recording, accounts, sampled);
        if (!account)
            continue;
        account->samples = plus(account->samples, sampled->samples);
        account->squares += (double)sampled->samples *
                            (sampled->signals ? share_of(sampled->samples, sampled->signals) : 1);
    }
}

/* Marks the contexts from `place` up to `holder`, which may be NO_ID. */
static void charge_estimate(struct recording *recording, struct place place, uint32_t holder,
                            uint64_t ns)
{
    struct context *contexts = recording->profile->contexts;

    charge_place(recording, place, METRIC_TIME, ns);
    charge_place(recording, place, METRIC_RAW_TIME, ns);
    for (uint32_t id = place.context; id != NO_ID; id = contexts[id].parent) {
        contexts[id].flags |= CONTEXT_ESTIMATED;
        if (id == holder)
            break;
    }
}

void give_away(struct recording *recording, struct account *account, struct place place,
               uint64_t ns)
{
    if (place.context == account->place.context && account->place.function != NO_ID)
        return;
    account->ns_given_away += ns;
    charge_estimate(recording, place, account->place.context, ns);
}

void set_apart(struct recording *recording, struct account *account, const char *name,
               uint32_t flags, uint64_t ns)
{
    if (ns)
        give_away(recording, account,
                  leaf_under(recording, account->place, add_placeholder(recording, name, flags)),
                  ns);
}

static uint64_t divided_by_samples(const struct recording *recording, const struct account *account)
{
    bool is_one_thread = account->place.function == NO_ID &&
                         recording->profile->threads[account->place.tree].thread_count == 1;
    uint64_t most = plus(samples_ns(recording, scale(account->samples, 2, 1)), MOST_UNSAMPLED_NS);

    return is_one_thread ? least(on_cpu_ns(account), most) : on_cpu_ns(account);
}

static void serve(struct recording *recording, const struct accounts *accounts,
                  const struct sampled *sampled)
{
    struct account *account = account_of(recording, accounts, sampled);

    if (!account) {
        charge_estimate(recording, sampled->place, NO_ID, samples_ns(recording, sampled->samples));
        return;
    }
    uint64_t before = account->ns_served;
    account->samples_served = plus(account->samples_served, sampled->samples);
    account->ns_served =
        scale(divided_by_samples(recording, account), account->samples_served, account->samples);
    give_away(recording, account, sampled->place, account->ns_served - before);
}

/* Every program runs for a moment before its first call, which is not worth a row. */
static void name_unsampled(struct recording *recording, const struct accounts *accounts)
{
    struct account *first = accounts->all + accounts->record_count;
    struct account *end = accounts->all + accounts->count;
    uint64_t unsampled = 0;

    for (const struct account *at = first; at < end; at++)
        unsampled = plus(unsampled, on_cpu_ns(at) - at->ns_served);
    for (struct account *at = first; unsampled >= samples_ns(recording, 2) && at < end; at++)
        set_apart(recording, at, NOT_SAMPLED, 0, on_cpu_ns(at) - at->ns_served);
}

void read_light_times(struct recording *recording)
{
    struct records *records = &recording->records;
    uint32_t count = records->sets[KPRF_SECTION_CONTEXTS].count;
    struct accounts accounts = {NULL, count, count + recording->profile->thread_count};
    bool has_samples = recording->process->sample_period_ns;

    accounts.all = allocate(accounts.count, sizeof *accounts.all);
    for (uint32_t i = 0; i < count; i++)
        accounts.all[i].place = recording->places[i];
    for (struct cursor at = records_of(records, KPRF_SECTION_CONTEXTS); cursor_next(&at);)
        collect_record(recording, accounts.all, &at);
    find_self_times(recording, accounts.all, count);
    if (has_samples) {
        open_threads_accounts(recording, &accounts);
        collect_samples(recording, &accounts);
        split_off_cpu(recording, &accounts);
        for (uint32_t i = 0; i < recording->sampled_count; i++)
            serve(recording, &accounts, &recording->sampled[i]);
        share_among_brief_threads(recording, &accounts);
        name_unsampled(recording, &accounts);
    }
    for (const struct account *at = accounts.all; at < accounts.all + count; at++) {
        charge_place(recording, at->place, METRIC_RAW_TIME, at->raw_ns - at->ns_given_away);
        charge_place(recording, at->place, METRIC_TIME, at->net_ns - at->ns_given_away);
    }
    free(accounts.all);
}
