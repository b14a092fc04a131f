/* A brief thread may get no sample, and its timed calls would keep all of their callees' time. So
 * such an account is divided as the same call path was in other threads. The samples are dealt out
 * in turn, which keeps the sum right without giving every thread every path. */
#include <stdlib.h>

#include "load/recording/accounts.h"

#define BRIEF_NS 8000000
/* Less than this, in all, is left as the samples have it. */
#define LEAST_PERIODS 8

/* The accounts of one call path, in all threads. */
struct pool {
    uint64_t unsampled_ns, dealt_ns;
    uint64_t samples, samples_dealt; /* the second is of the cards before `next` */
    uint32_t first, last, next;      /* cards */
};

struct card {
    const struct sampled *sampled;
    uint32_t holder; /* the context of its account */
    uint32_t next;
};

struct dealer {
    struct recording *recording;
    struct lookup paths; /* by a parent's path and a function */
    uint32_t *path_of;   /* by context */
    struct pool *pools;  /* by path */
    struct card *cards;
    uint32_t path_count, card_count;
};

static bool is_brief(const struct recording *recording, uint32_t tree)
{
    return is_followed(recording, tree) &&
           recording->lives[tree].sum.running_ns <
               scale(BRIEF_NS, recording->profile->threads[tree].thread_count, 1);
}

static uint32_t path_named(struct dealer *dealer, uint64_t parent, uint64_t name)
{
    uint32_t path = lookup_add(&dealer->paths, (uint64_t[]){parent, name}, 2 * sizeof(uint64_t),
                               dealer->path_count);

    if (path == dealer->path_count)
        APPEND(dealer->pools, dealer->path_count, (struct pool){.first = NO_ID, .next = NO_ID});
    return path;
}

/* A thread's own account goes with those of the threads that began in the same function. */
static struct pool *pool_of(struct dealer *dealer, const struct account *account)
{
    const struct place place = account->place;
    uint32_t path = place.context != NO_ID ? dealer->path_of[place.context]
                                           : path_named(dealer, UINT64_MAX,
                                                        dealer->recording->lives[place.tree].start);

    return &dealer->pools[path];
}

static bool takes_part(const struct recording *recording, const struct account *account)
{
    const struct place place = account->place;

    return account->net_ns && is_brief(recording, place.tree) &&
           (place.function == NO_ID ||
            (place.context != NO_ID &&
             !(recording->profile->functions[place.function].flags & FUNCTION_WAIT)));
}

static void collect_cards(struct dealer *dealer, const struct accounts *accounts)
{
    const struct recording *recording = dealer->recording;

    for (uint32_t i = 0; i < recording->sampled_count; i++) {
        const struct sampled *sampled = &recording->sampled[i];
        const struct account *account = account_of(recording, accounts, sampled);
        if (!account || !takes_part(recording, account) || sampled->place.context == NO_ID)
            continue;
        struct pool *pool = pool_of(dealer, account);
        if (pool->first == NO_ID)
            pool->first = pool->next = dealer->card_count;
        else
            dealer->cards[pool->last].next = dealer->card_count;
        pool->last = dealer->card_count;
        pool->samples = plus(pool->samples, sampled->samples);
        APPEND(dealer->cards, dealer->card_count,
               (struct card){sampled, account->place.context, NO_ID});
    }
}

/* The card's path below its own account, repeated below this one. */
static struct place place_like(struct recording *recording, struct place place,
                               const struct card *card)
{
    uint32_t *functions = NULL, count = 0;

    for (uint32_t id = card->sampled->place.context; id != card->holder && id != NO_ID;
         id = recording->profile->contexts[id].parent)
        APPEND(functions, count, recording->profile->contexts[id].function);
    while (count)
        place = leaf_under(recording, place, functions[--count]);
    free(functions);
    return place;
}

static void deal(struct dealer *dealer, struct pool *pool, struct account *account)
{
    struct recording *recording = dealer->recording;

    for (uint64_t end = plus(pool->dealt_ns, on_cpu_ns(account));
         pool->dealt_ns < end && pool->next != NO_ID;) {
        const struct card *card = &dealer->cards[pool->next];
        uint64_t through = plus(pool->samples_dealt, card->sampled->samples);
        uint64_t card_end = scale(pool->unsampled_ns, through, pool->samples);
        uint64_t ns = least(card_end, end) - pool->dealt_ns;
        if (ns) {
            struct place place = place_like(recording, account->place, card);
            give_away(recording, account, place, ns);
            charge_place(recording, place, METRIC_CPU, ns);
        }
        account->ns_served += ns;
        pool->dealt_ns += ns;
        if (card_end <= end) {
            pool->samples_dealt = through;
            pool->next = card->next;
        }
    }
}

/* A sample may stand for more or less than such a thread ran, and the kernel knows better. */
static void correct_cpu_time(struct recording *recording, const struct accounts *accounts)
{
    for (uint32_t i = 0; i < recording->sampled_count; i++) {
        const struct sampled *sampled = &recording->sampled[i];
        const struct account *account = account_of(recording, accounts, sampled);
        if (!account || !takes_part(recording, account) || sampled->place.context == NO_ID)
            continue;
        uint64_t *cpu =
            &recording->profile->metrics[METRIC_CPU].context_self[sampled->place.context];
        *cpu = plus(minus(*cpu, samples_ns(recording, sampled->samples)),
                    scale(account->ns_served, sampled->samples, account->samples));
    }
}

static uint64_t time_in_brief_threads(const struct recording *recording)
{
    uint64_t sum = 0;

    for (uint32_t tree = 0; tree < recording->life_count; tree++)
        if (is_brief(recording, tree))
            sum = plus(sum, recording->lives[tree].sum.running_ns);
    return sum;
}

void share_among_brief_threads(struct recording *recording, const struct accounts *accounts)
{
    const struct profile *profile = recording->profile;
    struct account *end = accounts->all + accounts->count;
    struct dealer dealer = {.recording = recording};

    if (time_in_brief_threads(recording) < samples_ns(recording, LEAST_PERIODS))
        return;
    correct_cpu_time(recording, accounts);
    dealer.path_of = allocate(profile->context_count, sizeof *dealer.path_of);
    for (uint32_t id = 0; id < profile->context_count; id++) {
        const struct context *context = &profile->contexts[id];
        if (is_brief(recording, context->tree))
            dealer.path_of[id] = path_named(
                &dealer, context->parent == NO_ID ? NO_ID : dealer.path_of[context->parent],
                context->function);
    }
    collect_cards(&dealer, accounts);
    for (struct account *at = accounts->all; at < end; at++) {
        struct pool *pool = !at->samples && takes_part(recording, at) ? pool_of(&dealer, at) : NULL;
        if (pool)
            pool->unsampled_ns = plus(pool->unsampled_ns, on_cpu_ns(at));
    }
    for (struct account *at = accounts->all; at < end; at++) {
        struct pool *pool = !at->samples && takes_part(recording, at) ? pool_of(&dealer, at) : NULL;
        if (pool && pool->unsampled_ns >= samples_ns(recording, 1))
            deal(&dealer, pool, at);
    }
    lookup_clear(&dealer.paths);
    free(dealer.path_of);
    free(dealer.pools);
    free(dealer.cards);
}
