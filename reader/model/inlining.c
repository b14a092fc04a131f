/* Rebuilds the tree with a context for each inlined call.
 *
 * A function may be called both from its caller and from code inlined there, so one old context
 * becomes several parts. Samples know their whole path, and divide time that was spent on the CPU.
 * Counts by call site divide the calls, and the time that samples do not see. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "model/expansion.h"

/* Splits multiply down a path, so past this many new contexts only samples make more. */
#define MOST_GROWTH 3
#define ALWAYS_ROOM 100000
/* Samples divide a time if they account for this part of it. */
#define LEAST_SAMPLED_PART 8
/* In each call. */
#define SURE_SAMPLES 4

/* Goes from a function's context through the calls that are inlined at a location. */
static uint32_t descend(struct expansion *expansion, uint32_t context, uint32_t location)
{
    struct profile *profile = expansion->profile;
    uint32_t chain[LONGEST_CHAIN], count = expansion_chain(profile, location, chain);

    for (uint32_t i = 1; i < count; i++) {
        context = profile_context(profile, profile->contexts[context].tree, context,
                                  expansion_function(expansion, chain[i]));
        profile->contexts[context].flags |= CONTEXT_ESTIMATED;
    }
    return context;
}

static uint32_t part_under(struct expansion *expansion, uint32_t id, uint32_t parent)
{
    const struct context *old = &expansion->old.contexts[id];
    uint32_t context = profile_context(expansion->profile, old->tree, parent, old->function);

    while (expansion->part_of_count <= context)
        APPEND(expansion->part_of, expansion->part_of_count, NO_ID);
    if (expansion->part_of[context] == NO_ID) {
        expansion->part_of[context] = expansion->part_count;
        APPEND(expansion->parts, expansion->part_count, (struct part){.context = context});
    }
    return expansion->part_of[context];
}

static uint32_t busiest_location(struct sites sites)
{
    const struct site *best = sites.items;

    for (uint32_t i = 0; i < sites.count; i++)
        best = sites.items[i].calls > best->calls ? &sites.items[i] : best;
    return sites.count ? best->location : NO_ID;
}

static void split_by_samples(struct expansion *expansion, uint32_t id, struct sites sites)
{
    const struct spot *spots = expansion->profile->spots;
    uint32_t unseen = busiest_location(sites); /* a tail call leaves no return address */

    for (uint32_t at = expansion->contexts[id].first_spot; at != NO_ID;
         at = expansion->spots[at].next) {
        uint32_t caller = spots[at].caller;
        if (caller == NO_ID || spots[caller].context != expansion->old.contexts[id].parent ||
            spots[caller].context == NO_ID)
            continue;
        uint32_t parent = expansion->spots[caller].innermost;
        expansion->parts[expansion->spots[caller].part].seen_calling = id + 1;
        if (spots[caller].location == NO_ID)
            parent = descend(expansion, parent, unseen);
        uint32_t part = expansion->spots[at].part = part_under(expansion, id, parent);
        expansion->parts[part].weights[BY_CPU] += (double)expansion->spot_totals[at];
    }
}

static double sum_of(const struct part *parts, uint32_t count, enum weight weight)
{
    double sum = 0;

    for (uint32_t i = 0; i < count; i++)
        sum += parts[i].weights[weight];
    return sum;
}

/* Whether its calls are so long that samples can hardly have missed one. */
static bool is_seen_whole(const struct expansion *expansion, uint32_t id, double calls)
{
    uint32_t first = expansion->contexts[id].first_part, count = expansion->part_count - first;
    double period = (double)expansion->profile->processes[0].sample_period_ns;

    return count && sum_of(expansion->parts + first, count, BY_CPU) > SURE_SAMPLES * period * calls;
}

/* The sites know nothing of paths, so each part of the parent is taken to use them alike, unless
 * samples show that it made no such call. */
static void split_by_sites(struct expansion *expansion, uint32_t id, struct sites sites)
{
    const struct old_context *parent = &expansion->contexts[expansion->old.contexts[id].parent];
    const struct site sum = sites_sum(sites);
    double calls = (double)greatest(context_self(&expansion->old, METRIC_CALLS, id), 1);
    bool is_seen = parent->part_count > 1 && is_seen_whole(expansion, id, calls);
    bool has_room = expansion->profile->context_count <
                    ALWAYS_ROOM + (uint64_t)MOST_GROWTH * expansion->old.context_count;
    uint32_t busiest = busiest_location(sites),
             first = has_room ? parent->first_part : parent->heaviest;

    for (uint32_t from = first; from < first + (has_room ? parent->part_count : 1); from++)
        for (const struct site *site = sites.items; site < sites.items + sites.count; site++) {
            const struct part above = expansion->parts[from];
            double by_calls = above.calls * share_of(site->calls, sum.calls);
            bool is_likeliest = from == parent->heaviest && site->location == busiest;
            if (is_seen
                    ? above.seen_calling != id + 1 || (sites.count > 1 && by_calls * calls < 0.5)
                    : !is_likeliest && (!has_room || by_calls * calls < 0.5))
                continue;
            uint32_t part =
                part_under(expansion, id, descend(expansion, above.context, site->location));
            expansion->parts[part].weights[BY_CALLS] += by_calls;
            expansion->parts[part].weights[BY_SITE_TIME] += above.time * share_of(site->ns, sum.ns);
        }
}

/* Returns the first of these weights that is not 0 throughout. */
static enum weight either(const struct part *parts, uint32_t count, enum weight best,
                          enum weight next)
{
    return sum_of(parts, count, best) > 0 ? best : next;
}

/* Returns the weight that divides time. `is_exact` says that the sites count just these calls. */
static enum weight settle_shares(struct expansion *expansion, uint32_t id, bool is_exact,
                                 uint64_t site_ns)
{
    struct old_context *old = &expansion->contexts[id];
    struct part *parts = expansion->parts + old->first_part;
    uint32_t count = old->part_count;
    bool is_sampled = LEAST_SAMPLED_PART * sum_of(parts, count, BY_CPU) >= (double)old->total;
    enum weight by_calls = either(parts, count, BY_CALLS, BY_CPU);
    enum weight by_time =
        is_sampled && !(is_exact && site_ns >= old->total / 10 * 9) ? BY_CPU : BY_SITE_TIME;

    by_time = either(parts, count, by_time, by_calls);
    double time = sum_of(parts, count, by_time), calls = sum_of(parts, count, by_calls);
    old->heaviest = old->first_part;
    for (struct part *part = parts; part < parts + count; part++) {
        uint32_t *flags = &expansion->profile->contexts[part->context].flags;
        part->time = time > 0 ? part->weights[by_time] / time : 1.0 / count;
        part->calls = calls > 0 ? part->weights[by_calls] / calls : 1.0 / count;
        if (part->time > expansion->parts[old->heaviest].time)
            old->heaviest = (uint32_t)(part - expansion->parts);
        *flags |= expansion->old.contexts[id].flags;
        if (count > 1)
            *flags |= CONTEXT_ESTIMATED | (is_exact ? 0 : CONTEXT_CALLS_ESTIMATED);
    }
    return by_time;
}

static void place_spots(struct expansion *expansion, uint32_t id)
{
    for (uint32_t at = expansion->contexts[id].first_spot; at != NO_ID;
         at = expansion->spots[at].next) {
        struct new_spot *spot = &expansion->spots[at];
        const struct spot *old = &expansion->profile->spots[at];
        if (spot->part == NO_ID)
            spot->part = expansion->contexts[id].heaviest;
        expansion->parts[spot->part].weights[BY_SELF_CPU] += (double)old->cpu_ns;
        spot->innermost = descend(expansion, expansion->parts[spot->part].context, old->location);
    }
}

/* Moves a part's self time to the code that is inlined in it, as its samples say. */
static void charge_inlined(struct expansion *expansion, uint32_t id, enum metric metric)
{
    struct profile *profile = expansion->profile;

    for (uint32_t at = expansion->contexts[id].first_spot; at != NO_ID;
         at = expansion->spots[at].next) {
        const struct new_spot *spot = &expansion->spots[at];
        const struct part *part = &expansion->parts[spot->part];
        if (spot->innermost == part->context || !profile->spots[at].cpu_ns)
            continue;
        uint64_t cpu_ns = (uint64_t)least((uint64_t)part->weights[BY_SELF_CPU], NUMBER_MAX);
        uint64_t *left = &profile->metrics[metric].context_self[part->context];
        uint64_t ns = least(*left, scale(time_that_samples_cover(profile, part->self, cpu_ns),
                                         profile->spots[at].cpu_ns, cpu_ns));
        *left -= ns;
        profile_charge(profile, metric, spot->innermost, ns);
        if (ns && metric != METRIC_CPU)
            profile->contexts[part->context].flags |= CONTEXT_ESTIMATED;
    }
}

static void charge_parts(struct expansion *expansion, uint32_t id, enum metric metric,
                         enum weight by_time)
{
    const struct old_context *old = &expansion->contexts[id];
    struct part *parts = expansion->parts + old->first_part;
    struct dealer dealer = {.amount = context_self(&expansion->old, metric, id)};
    double self_cpu = sum_of(parts, old->part_count, BY_SELF_CPU);
    bool is_time = metric >= METRIC_TIME && metric <= METRIC_CPU;
    bool is_sampled = is_time && self_cpu > 0 && (by_time == BY_CPU || metric == METRIC_CPU);

    if (!dealer.amount)
        return;
    for (uint32_t i = 0; i < old->part_count; i++) {
        double share = metric == METRIC_CALLS ? parts[i].calls
                       : is_sampled           ? parts[i].weights[BY_SELF_CPU] / self_cpu
                                              : parts[i].time;
        parts[i].self = dealer_next(&dealer, share, i + 1 == old->part_count);
        profile_charge(expansion->profile, metric, parts[i].context, parts[i].self);
    }
    if (is_time)
        charge_inlined(expansion, id, metric);
}

static void expand_context(struct expansion *expansion, uint32_t id)
{
    const struct context *context = &expansion->old.contexts[id];
    struct old_context *old = &expansion->contexts[id];
    struct site sum = {0};
    bool is_exact = false;

    old->first_part = expansion->part_count;
    if (context->parent == NO_ID) {
        part_under(expansion, id, NO_ID);
    } else {
        struct site anywhere = {.location = NO_ID, .calls = 1, .ns = 1};
        struct sites sites =
            sites_between(expansion->sites, expansion->old.contexts[context->parent].function,
                          context->function, context->tree);
        sum = sites_sum(sites);
        is_exact = sum.calls && sum.calls == context_self(&expansion->old, METRIC_CALLS, id) &&
                   !(context->flags & CONTEXT_CALLS_ESTIMATED) &&
                   expansion->contexts[context->parent].part_count == 1;
        split_by_samples(expansion, id, sites);
        if (sites.count || expansion->part_count == old->first_part)
            split_by_sites(expansion, id, sites.count ? sites : (struct sites){&anywhere, 1});
    }
    old->part_count = expansion->part_count - old->first_part;
    enum weight by_time = settle_shares(expansion, id, is_exact, sum.ns);
    place_spots(expansion, id);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        charge_parts(expansion, id, metric, by_time);
}

static void take_old_contexts(struct expansion *expansion)
{
    struct profile *profile = expansion->profile;

    profile_take_contexts(profile, &expansion->old);
    for (uint32_t id = expansion->old.context_count; id--;) {
        struct old_context *context = &expansion->contexts[id];
        uint32_t parent = expansion->old.contexts[id].parent;
        context->first_spot = NO_ID;
        uint32_t flags = profile->functions[expansion->old.contexts[id].function].flags;
        if (!(flags & FUNCTION_WAIT) || !(flags & FUNCTION_UNINSTRUMENTED))
            context->total = plus(context->total, context_self(&expansion->old, METRIC_TIME, id));
        if (parent != NO_ID)
            expansion->contexts[parent].total =
                plus(expansion->contexts[parent].total, context->total);
    }
    for (uint32_t id = profile->spot_count; id--;) {
        if (profile->spots[id].context == NO_ID)
            continue;
        uint32_t *first = &expansion->contexts[profile->spots[id].context].first_spot;
        expansion->spots[id] = (struct new_spot){*first, NO_ID, NO_ID};
        *first = id;
    }
}

void profile_expand_inlines(struct profile *profile)
{
    struct expansion expansion = {
        .profile = profile,
        .sites = sites_collect(profile),
        .contexts = allocate(profile->context_count, sizeof *expansion.contexts),
        .spots = allocate(profile->spot_count, sizeof *expansion.spots),
        .spot_totals = spot_totals(profile),
        .functions = allocate(profile->location_count, sizeof *expansion.functions)};

    take_old_contexts(&expansion);
    for (uint32_t id = 0; id < expansion.old.context_count; id++)
        expand_context(&expansion, id);
    expansion_rewrite_records(&expansion);
    record_kinds[KIND_context]->free(&expansion.old);
    free(expansion.sites.items);
    free(expansion.contexts);
    free(expansion.spots);
    free(expansion.spot_totals);
    free(expansion.functions);
    free(expansion.parts);
    free(expansion.part_of);
}
