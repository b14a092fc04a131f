/* The times of `light` mode. A timed record's self time is measured, and includes all that ran
 * within it untimed. Its samples divide that time. One path may have a timed record and a counted
 * one, so this goes by records and not by contexts. */
#include <math.h>
#include <stdlib.h>

#include "load/recording/recording.h"

/* Self time that exceeds its samples by this many standard deviations was spent off the CPU. */
#define CLEAR_EXCESS 3
/* Blocked time is what the kernel's other figures leave over, so it has their error. */
#define BLOCKED_NOISE_PART 64
#define MOST_TIMES_BLOCKED 3
#define PREEMPTED "[pre-empted]"

/* Of one timed record. */
struct account {
    uint64_t ticks, ticks_below;
    uint64_t costs;     /* milliticks of hooks within its self time */
    uint64_t stretches; /* that its self time came in */
    uint64_t raw_ns, net_ns;
    uint64_t samples;
    double squares; /* of the samples that each of its signals stood for */

    uint64_t off_cpu_ns; /* the part of `net_ns` that its samples do not divide */
    uint64_t samples_served, ns_served, ns_given_away;
};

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

/* The timed record whose self time holds these samples, or NO_ID. */
static uint32_t holder_of(const struct recording *recording, const struct sampled *sampled)
{
    return sampled->anchor == NO_ID ? NO_ID : recording->lineages[sampled->anchor].timed;
}

static void collect_samples(const struct recording *recording, struct account *accounts)
{
    for (uint32_t i = 0; i < recording->sampled_count; i++) {
        const struct sampled *sampled = &recording->sampled[i];
        uint32_t index = holder_of(recording, sampled);
        if (index == NO_ID)
            continue;
        accounts[index].samples = plus(accounts[index].samples, sampled->samples);
        accounts[index].squares +=
            (double)sampled->samples *
            (sampled->signals ? share_of(sampled->samples, sampled->signals) : 1);
    }
}

static const struct thread *thread_of(const struct recording *recording, uint32_t index)
{
    return &recording->profile->threads[recording->places[index].tree];
}

/* Samples are evenly spaced, so each stretch is off by one signal at most; and very many short
 * stretches are hit as if by chance. */
static uint64_t find_off_cpu(const struct recording *recording, const struct account *account,
                             const struct thread *thread)
{
    uint64_t excess = minus(account->net_ns, samples_ns(recording, account->samples));
    double signal_ns = (double)recording->process->sample_period_ns *
                       (account->samples ? account->squares / (double)account->samples : 1);
    double variance =
        signal_ns * fmin((double)account->net_ns, signal_ns * (double)(account->stretches + 1));

    if ((double)excess <= CLEAR_EXCESS * sqrt(variance))
        return 0;
    return least(excess, plus(thread->blocked_ns, thread->preempted_ns));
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

static void serve(struct recording *recording, struct account *accounts,
                  const struct sampled *sampled)
{
    uint32_t index = holder_of(recording, sampled);

    if (index == NO_ID) {
        charge_estimate(recording, sampled->place, NO_ID, samples_ns(recording, sampled->samples));
        return;
    }
    struct account *account = &accounts[index];
    uint32_t holder = recording->places[index].context;
    uint64_t before = account->ns_served;
    account->samples_served = plus(account->samples_served, sampled->samples);
    account->ns_served =
        scale(account->net_ns - account->off_cpu_ns, account->samples_served, account->samples);
    if (sampled->place.context == holder)
        return;
    account->ns_given_away += account->ns_served - before;
    charge_estimate(recording, sampled->place, holder, account->ns_served - before);
}

static bool is_wait(const struct recording *recording, uint32_t index)
{
    return recording->profile->functions[recording->places[index].function].flags & FUNCTION_WAIT;
}

/* Of one thread. */
struct blocking {
    uint64_t in_waits;
    uint64_t claimed; /* by other records, which each may have held all the rest */
};

static uint64_t blocked_elsewhere(const struct thread *thread, const struct blocking *blocking)
{
    uint64_t blocked = minus(thread->blocked_ns, blocking->in_waits);

    return blocked > thread->preempted_ns / BLOCKED_NOISE_PART ? blocked : 0;
}

static uint64_t may_be_blocked(const struct recording *recording, const struct account *accounts,
                               const struct blocking *blocking, uint32_t index)
{
    return least(accounts[index].off_cpu_ns,
                 blocked_elsewhere(thread_of(recording, index), blocking));
}

static struct blocking *find_blocking(const struct recording *recording,
                                      const struct account *accounts, uint32_t count)
{
    struct blocking *all = allocate(recording->profile->thread_count, sizeof *all);

    for (uint32_t i = 0; i < count; i++) {
        uint32_t tree = recording->places[i].tree;
        if (accounts[i].off_cpu_ns && is_wait(recording, i))
            all[tree].in_waits = plus(all[tree].in_waits, accounts[i].off_cpu_ns);
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t tree = recording->places[i].tree;
        if (accounts[i].off_cpu_ns && !is_wait(recording, i))
            all[tree].claimed =
                plus(all[tree].claimed, may_be_blocked(recording, accounts, &all[tree], i));
    }
    return all;
}

/* On a busy machine, the time that a thread waited for a CPU would make false hot spots of the few
 * timed calls that hold it, so it gets a leaf. Which calls were blocked instead is not known. Each
 * keeps as much as the thread was, unless together they would keep many times that. */
static void set_preemption_apart(struct recording *recording, struct account *accounts,
                                 uint32_t count)
{
    struct blocking *all = find_blocking(recording, accounts, count);

    for (uint32_t i = 0; i < count; i++) {
        struct place place = recording->places[i];
        if (!accounts[i].off_cpu_ns || is_wait(recording, i) ||
            thread_of(recording, i)->preempted_ns == NOT_MEASURED)
            continue;
        const struct thread *thread = thread_of(recording, i);
        const struct blocking *blocking = &all[place.tree];
        uint64_t most = scale(blocked_elsewhere(thread, blocking), MOST_TIMES_BLOCKED, 1);
        uint64_t kept = scale(may_be_blocked(recording, accounts, blocking, i),
                              least(most, blocking->claimed), blocking->claimed);
        uint64_t ns = least(accounts[i].off_cpu_ns - kept, thread->preempted_ns);
        if (ns < samples_ns(recording, 1))
            continue;
        accounts[i].ns_given_away += ns;
        uint32_t leaf = add_placeholder(recording, PREEMPTED, FUNCTION_WAIT);
        charge_estimate(recording, leaf_under(recording, place, leaf), place.context, ns);
    }
    free(all);
}

void read_light_times(struct recording *recording)
{
    struct records *records = &recording->records;
    uint32_t count = records->sets[KPRF_SECTION_CONTEXTS].count;
    struct account *accounts = allocate(count, sizeof *accounts);

    for (struct cursor at = records_of(records, KPRF_SECTION_CONTEXTS); cursor_next(&at);)
        collect_record(recording, accounts, &at);
    find_self_times(recording, accounts, count);
    collect_samples(recording, accounts);
    for (uint32_t i = 0; i < count; i++)
        if (accounts[i].net_ns && recording->process->sample_period_ns &&
            recording->places[i].context != NO_ID)
            accounts[i].off_cpu_ns = find_off_cpu(recording, &accounts[i], thread_of(recording, i));
    set_preemption_apart(recording, accounts, count);
    for (uint32_t i = 0; i < recording->sampled_count; i++)
        serve(recording, accounts, &recording->sampled[i]);
    for (uint32_t i = 0; i < count; i++) {
        const struct account *account = &accounts[i];
        charge_place(recording, recording->places[i], METRIC_RAW_TIME,
                     account->raw_ns - account->ns_given_away);
        charge_place(recording, recording->places[i], METRIC_TIME,
                     account->net_ns - account->ns_given_away);
    }
    free(accounts);
}
