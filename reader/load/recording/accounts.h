/* The steps that divide the time of `light` mode: light_times.c runs them. */
#ifndef READER_LOAD_RECORDING_ACCOUNTS_H
#define READER_LOAD_RECORDING_ACCOUNTS_H

#include "load/recording/recording.h"

/* Time that was measured as a whole: a timed record's self time, or all of a thread's life that
 * lies outside its timed records. */
struct account {
    struct place place; /* a thread's has only a tree */
    uint64_t ticks, ticks_below;
    uint64_t costs;     /* milliticks of hooks within its self time */
    uint64_t stretches; /* that its self time came in */
    uint64_t raw_ns, net_ns;
    uint64_t samples;
    double squares; /* of the samples that each of its signals stood for */

    uint64_t off_cpu_ns; /* the part of `net_ns` that its samples do not divide */
    uint64_t samples_served, ns_served, ns_given_away;
};

/* By the index of a context record, and after those by thread. */
struct accounts {
    struct account *all;
    uint32_t record_count, count;
};

static inline uint64_t on_cpu_ns(const struct account *account)
{
    return account->net_ns - account->off_cpu_ns;
}

/* Whether the runtime kept the thread's life so that its rows can add up to it. */
static inline bool is_followed(const struct recording *recording, uint32_t tree)
{
    return tree < recording->life_count && recording->lives[tree].flags & KPRF_LIFE_FOLLOWED &&
           !(recording->lives[tree].flags & KPRF_LIFE_NO_RUNNING);
}

/* light_times.c */
/* The account that these samples divide, or NULL. */
struct account *account_of(const struct recording *recording, const struct accounts *accounts,
                           const struct sampled *sampled);
/* Moves some of an account's time to a place at or below its own. */
void give_away(struct recording *recording, struct account *account, struct place place,
               uint64_t ns);
/* The same, to a row that is no function. */
void set_apart(struct recording *recording, struct account *account, const char *name,
               uint32_t flags, uint64_t ns);

/* off_cpu.c: finds each account's `off_cpu_ns`, and gives that rows of its own. */
void split_off_cpu(struct recording *recording, const struct accounts *accounts);

/* brief_threads.c, once samples have divided their accounts. */
void share_among_brief_threads(struct recording *recording, const struct accounts *accounts);

#endif
