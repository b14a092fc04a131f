/* Time off the CPU is no function's work. The kernel says how much of it a thread had, and the
 * accounts that have too few samples say where. */
#include <math.h>
#include <stdlib.h>

#include "load/recording/accounts.h"

/* Self time that exceeds its samples by this many standard deviations was spent off the CPU. */
#define CLEAR_EXCESS 3
/* Blocked time is what the kernel's other figures leave over, so it has their error. */
#define BLOCKED_NOISE_PART 64
#define MOST_TIMES_BLOCKED 3
/* A thread's samples follow its CPU clock, to within a tick or two. */
#define SAMPLES_AHEAD 8
#define BLOCKED "[blocked]"

/* Sums over one thread's accounts. From `off_cpu` on, they leave its waits out. */
struct tally {
    uint64_t in_waits, waits_ns, waits_cpu_ns;
    uint64_t hooks_ns, sampled_ns;
    uint64_t off_cpu, on_cpu, excess, claimed;
    uint64_t blocked; /* the part of `off_cpu` that was not pre-emption */
};

static bool is_wait(const struct recording *recording, const struct account *account)
{
    return account->place.function != NO_ID &&
           recording->profile->functions[account->place.function].flags & FUNCTION_WAIT;
}

static bool is_usable(const struct account *account)
{
    return account->net_ns && (account->place.context != NO_ID || account->place.function == NO_ID);
}

static const struct thread *thread_of(const struct recording *recording,
                                      const struct account *account)
{
    return &recording->profile->threads[account->place.tree];
}

static uint64_t excess_of(const struct recording *recording, const struct account *account)
{
    return minus(on_cpu_ns(account), samples_ns(recording, account->samples));
}

/* Samples are evenly spaced, so each stretch is off by one signal at most; and very many short
 * stretches are hit as if by chance. */
static uint64_t clear_excess(const struct recording *recording, const struct account *account)
{
    const struct thread *thread = thread_of(recording, account);
    uint64_t excess = excess_of(recording, account);
    double signal_ns = (double)recording->process->sample_period_ns *
                       (account->samples ? account->squares / (double)account->samples : 1);
    double variance =
        signal_ns * fmin((double)account->net_ns, signal_ns * (double)(account->stretches + 1));

    if (is_followed(recording, account->place.tree) && is_wait(recording, account))
        return excess;
    if ((double)excess <= CLEAR_EXCESS * sqrt(variance))
        return 0;
    return least(excess, plus(thread->blocked_ns, thread->preempted_ns));
}

static struct tally *take_tallies(const struct recording *recording,
                                  const struct accounts *accounts)
{
    struct tally *tallies = allocate(recording->profile->thread_count, sizeof *tallies);

    for (const struct account *at = accounts->all; at < accounts->all + accounts->count; at++) {
        if (!at->raw_ns || at->place.tree == NO_ID)
            continue;
        struct tally *tally = &tallies[at->place.tree];
        tally->hooks_ns = plus(tally->hooks_ns, at->raw_ns - at->net_ns);
        if (is_usable(at) && is_wait(recording, at)) {
            tally->in_waits = plus(tally->in_waits, at->off_cpu_ns);
            tally->waits_ns = plus(tally->waits_ns, at->net_ns);
            tally->waits_cpu_ns = plus(tally->waits_cpu_ns, on_cpu_ns(at));
        } else if (is_usable(at)) {
            tally->off_cpu = plus(tally->off_cpu, at->off_cpu_ns);
            tally->on_cpu = plus(tally->on_cpu, on_cpu_ns(at));
            tally->excess = plus(tally->excess, excess_of(recording, at));
        }
    }
    return tallies;
}

/* The slow path measures itself by the wall clock, but cannot have used more CPU time than the
 * samples leave. The rest goes back to the accounts, as time without samples. */
static void limit_overhead(const struct recording *recording, const struct accounts *accounts)
{
    struct tally *tallies = take_tallies(recording, accounts);
    struct account *end = accounts->all + accounts->count;

    for (const struct account *at = accounts->all; at < end; at++)
        if (at->samples && at->place.tree != NO_ID)
            tallies[at->place.tree].sampled_ns =
                plus(tallies[at->place.tree].sampled_ns, samples_ns(recording, at->samples));
    for (struct account *at = accounts->all; at < end; at++) {
        if (at->raw_ns == at->net_ns || !is_followed(recording, at->place.tree))
            continue;
        const struct tally *tally = &tallies[at->place.tree];
        uint64_t running = recording->lives[at->place.tree].sum.running_ns;
        uint64_t most =
            minus(running, minus(tally->sampled_ns, samples_ns(recording, SAMPLES_AHEAD)));
        at->net_ns += scale(at->raw_ns - at->net_ns, minus(tally->hooks_ns, most), tally->hooks_ns);
    }
    free(tallies);
}

/* What the kernel's figures leave for outside the waits, and how far off that may be: the waits'
 * own CPU time is only sampled, and the hooks may have been off the CPU too. */
static uint64_t off_cpu_elsewhere(const struct recording *recording, uint32_t tree,
                                  const struct tally *tally, uint64_t *error)
{
    const struct kprf_life_times *life = &recording->lives[tree].sum;
    uint64_t off_cpu = minus(minus(life->elapsed_ns, life->running_ns), tally->in_waits);
    double period = (double)recording->process->sample_period_ns;
    double in_waits = CLEAR_EXCESS * sqrt(period * ((double)tally->waits_cpu_ns + period));

    *error = plus(least((uint64_t)in_waits, least(tally->waits_ns, life->running_ns)),
                  least(least(tally->hooks_ns, samples_ns(recording, SAMPLES_AHEAD)),
                        scale(tally->hooks_ns, off_cpu, life->running_ns)));
    return off_cpu;
}

/* Each excess by itself may be chance, as in a brief call, but the thread's sum is known. */
static void agree_with_kernel(const struct recording *recording, const struct accounts *accounts)
{
    struct tally *tallies = take_tallies(recording, accounts);

    for (struct account *at = accounts->all; at < accounts->all + accounts->count; at++) {
        if (!is_usable(at) || is_wait(recording, at) || !is_followed(recording, at->place.tree))
            continue;
        const struct tally *tally = &tallies[at->place.tree];
        uint64_t error, known = off_cpu_elsewhere(recording, at->place.tree, tally, &error);
        uint64_t missing = known > plus(tally->off_cpu, error) ? known - tally->off_cpu : 0;
        uint64_t in_excesses = least(missing, tally->excess);
        if (tally->off_cpu > plus(known, error)) {
            at->off_cpu_ns = scale(at->off_cpu_ns, known, tally->off_cpu);
        } else if (missing) {
            at->off_cpu_ns += scale(excess_of(recording, at), in_excesses, tally->excess);
            /* In a brief thread, a sample may stand for more time than there was. */
            uint64_t rest = tally->on_cpu - in_excesses;
            at->off_cpu_ns += scale(on_cpu_ns(at), least(missing - in_excesses, rest), rest);
        }
    }
    free(tallies);
}

static uint64_t blocked_elsewhere(const struct thread *thread, const struct tally *tally)
{
    uint64_t blocked = minus(thread->blocked_ns, tally->in_waits);

    return blocked > thread->preempted_ns / BLOCKED_NOISE_PART ? blocked : 0;
}

/* Pre-emption comes in proportion to work, so what an account has beyond that may be blocking. */
static uint64_t claim_of(const struct recording *recording, const struct account *account,
                         const struct tally *tally)
{
    if (!is_followed(recording, account->place.tree))
        return least(account->off_cpu_ns, blocked_elsewhere(thread_of(recording, account), tally));
    return minus(account->off_cpu_ns,
                 scale(on_cpu_ns(account), tally->off_cpu - tally->blocked, tally->on_cpu));
}

static void name_both_kinds(struct recording *recording, struct account *account,
                            const struct tally *tally)
{
    uint64_t blocked = scale(claim_of(recording, account, tally),
                             least(tally->blocked, tally->claimed), tally->claimed);

    set_apart(recording, account, BLOCKED, FUNCTION_WAIT, blocked);
    set_apart(recording, account, PREEMPTED_NAME, FUNCTION_WAIT, account->off_cpu_ns - blocked);
}

/* Release 0.1.0 left blocked time with the function. Each keeps as much as the thread was blocked,
 * unless together they would keep many times that. */
static void name_preemption(struct recording *recording, struct account *account,
                            const struct tally *tally)
{
    const struct thread *thread = thread_of(recording, account);
    uint64_t most = scale(blocked_elsewhere(thread, tally), MOST_TIMES_BLOCKED, 1);
    uint64_t kept =
        scale(claim_of(recording, account, tally), least(most, tally->claimed), tally->claimed);
    uint64_t ns = least(account->off_cpu_ns - kept, thread->preempted_ns);

    if (thread->preempted_ns != NOT_MEASURED && ns >= samples_ns(recording, 1))
        set_apart(recording, account, PREEMPTED_NAME, FUNCTION_WAIT, ns);
}

static bool has_off_cpu(const struct recording *recording, const struct account *account)
{
    return account->off_cpu_ns && !is_wait(recording, account);
}

void split_off_cpu(struct recording *recording, const struct accounts *accounts)
{
    struct account *end = accounts->all + accounts->count;
    uint64_t in_all = 0;

    limit_overhead(recording, accounts);
    for (struct account *at = accounts->all; at < end; at++)
        at->off_cpu_ns = is_usable(at) ? clear_excess(recording, at) : 0;
    agree_with_kernel(recording, accounts);
    struct tally *tallies = take_tallies(recording, accounts);
    for (uint32_t tree = 0; tree < recording->life_count; tree++) {
        const struct kprf_life_times *life = &recording->lives[tree].sum;
        uint64_t blocked = minus(life->elapsed_ns, plus(life->running_ns, life->preempted_ns));
        struct tally *tally = &tallies[tree];
        blocked =
            greatest(minus(blocked, tally->in_waits), minus(tally->off_cpu, life->preempted_ns));
        tally->blocked =
            blocked > life->preempted_ns / BLOCKED_NOISE_PART ? least(blocked, tally->off_cpu) : 0;
        in_all = plus(in_all, tally->off_cpu);
    }
    for (struct account *at = accounts->all; at < end; at++) {
        struct tally *tally = has_off_cpu(recording, at) ? &tallies[at->place.tree] : NULL;
        if (tally)
            tally->claimed = plus(tally->claimed, claim_of(recording, at, tally));
    }
    for (struct account *at = accounts->all; at < end; at++) {
        if (!has_off_cpu(recording, at))
            continue;
        if (!is_followed(recording, at->place.tree))
            name_preemption(recording, at, &tallies[at->place.tree]);
        else if (in_all >= samples_ns(recording, 1))
            name_both_kinds(recording, at, &tallies[at->place.tree]);
    }
    free(tallies);
}
