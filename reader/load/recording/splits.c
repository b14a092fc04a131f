#include "load/recording/splits.h"

#include <stdlib.h>

/* What is known of a function in the tree at hand. Contexts and pairs are ids plus one. */
struct node {
    uint32_t tree_plus_one; /* the rest is stale unless this is that tree's */
    uint32_t first_pair;    /* of those that it is the caller in */
    uint32_t best;          /* its busiest context */
    uint32_t via;           /* the pair by which to make it a context, if it has none */
    uint32_t context_count;
    uint64_t best_weight;
    bool is_reached;
};

struct splitter {
    struct recording *recording;
    struct profile *profile;
    struct pair *pairs;
    uint32_t pair_count;
    struct node *nodes; /* by function; the last stands for the top */
    uint32_t *queue;
    uint32_t *models; /* by function: a context of it in any tree, plus one */
    uint32_t tree;
};

static int by_caller(const void *left, const void *right)
{
    const struct pair *a = left, *b = right;

    if (a->tree != b->tree)
        return COMPARE(a->tree, b->tree);
    return a->caller != b->caller ? COMPARE(a->caller, b->caller) : COMPARE(a->callee, b->callee);
}

static uint32_t join_equal(struct pair *pairs, uint32_t count)
{
    uint32_t kept = 0;

    qsort(pairs, count, sizeof *pairs, by_caller);
    for (uint32_t i = 0; i < count; i++) {
        struct pair *last = kept ? &pairs[kept - 1] : NULL;
        if (!last || by_caller(last, &pairs[i]) != 0) {
            pairs[kept++] = pairs[i];
            continue;
        }
        last->is_sure = (last->is_sure || !last->calls) && (pairs[i].is_sure || !pairs[i].calls);
        last->calls = plus(last->calls, pairs[i].calls);
    }
    return kept;
}

static struct node *node_of(const struct splitter *splitter, uint32_t function)
{
    struct node *node = &splitter->nodes[least(function, splitter->profile->function_count)];

    if (node->tree_plus_one != splitter->tree + 1)
        *node = (struct node){.tree_plus_one = splitter->tree + 1};
    return node;
}

static uint32_t caller_of(const struct profile *profile, uint32_t context)
{
    uint32_t parent = profile->contexts[context].parent;

    return parent == NO_ID ? NO_ID : profile->contexts[parent].function;
}

/* The index of the pair that a context ends in, or NO_ID. `guess` may be anything. */
static uint32_t pair_of(const struct splitter *splitter, uint32_t id, uint32_t guess)
{
    const struct context *context = &splitter->profile->contexts[id];
    const struct pair key = {context->tree, context->function,
                             .caller = caller_of(splitter->profile, id)};

    if (!(splitter->profile->functions[key.callee].flags & FUNCTION_COUNTED))
        return NO_ID;
    if (guess < splitter->pair_count && by_caller(&key, &splitter->pairs[guess]) == 0)
        return guess;
    const struct pair *found =
        bsearch(&key, splitter->pairs, splitter->pair_count, sizeof key, by_caller);
    return found ? (uint32_t)(found - splitter->pairs) : NO_ID;
}

static void note_context(const struct splitter *splitter, uint32_t id, uint64_t weight)
{
    struct node *node = node_of(splitter, splitter->profile->contexts[id].function);

    splitter->models[splitter->profile->contexts[id].function] = id + 1;
    if (!node->best || weight > node->best_weight) {
        node->best = id + 1;
        node->best_weight = weight;
    }
}

/* Adds the callers that a function has in another tree. Returns their number, plus one. */
static uint32_t append_model(const struct splitter *splitter, uint32_t function, uint32_t **way,
                             uint32_t *length)
{
    const struct context *contexts = splitter->profile->contexts;
    uint32_t before = *length;

    for (uint32_t id = splitter->models[function] - 1; id != NO_ID && contexts[id].parent != NO_ID;
         id = contexts[id].parent)
        APPEND(*way, *length, contexts[contexts[id].parent].function);
    return *length - before + 1;
}

/* Makes the contexts on the way to a function, if it has none, and returns its busiest. */
static uint32_t context_for(const struct splitter *splitter, uint32_t function)
{
    uint32_t *way = NULL, length = 0, parent = NO_ID, borrowed = 0;

    while (function != NO_ID && !node_of(splitter, function)->best) {
        uint32_t via = node_of(splitter, function)->via;
        APPEND(way, length, function);
        /* The call began before recording did, or in another thread. */
        if (!via)
            borrowed = append_model(splitter, function, &way, &length);
        function = via ? splitter->pairs[via - 1].caller : NO_ID;
    }
    if (function != NO_ID)
        parent = node_of(splitter, function)->best - 1;
    while (length--) {
        parent = profile_context(splitter->profile, splitter->tree, parent, way[length]);
        note_context(splitter, parent, 0);
        if (borrowed) {
            splitter->profile->contexts[parent].flags |= CONTEXT_CALLS_ESTIMATED;
            borrowed--;
        }
    }
    free(way);
    return parent;
}

/* Goes out breadth first from the functions in the queue, and adds those that it reaches. In that
 * order, a caller has its paths before its callees get theirs. */
static void reach(const struct splitter *splitter, uint32_t *queued, uint32_t end, bool takes_empty)
{
    for (uint32_t next = 0; next < *queued; next++) {
        uint32_t caller = splitter->queue[next], first = node_of(splitter, caller)->first_pair;
        for (uint32_t i = first - 1; first && i < end && splitter->pairs[i].caller == caller; i++) {
            struct node *callee = node_of(splitter, splitter->pairs[i].callee);
            if (callee->is_reached || !(takes_empty || splitter->pairs[i].calls))
                continue;
            callee->is_reached = true;
            callee->via = i + 1;
            splitter->queue[(*queued)++] = splitter->pairs[i].callee;
        }
    }
}

static void give_path(const struct splitter *splitter, uint32_t index, bool *has_path)
{
    const struct pair *pair = &splitter->pairs[index];

    if (!pair->calls || has_path[index])
        return;
    has_path[index] = true;
    note_context(splitter,
                 profile_context(splitter->profile, pair->tree, context_for(splitter, pair->caller),
                                 pair->callee),
                 pair->calls);
}

/* For the pairs from `start` to `end`, which are one tree's. Its contexts are linked by
 * `next_context`. */
static void give_paths(struct splitter *splitter, uint32_t start, uint32_t end,
                       const uint32_t *next_context, uint32_t first_context, bool *has_path,
                       const uint64_t *cpu_ns)
{
    const struct profile *profile = splitter->profile;
    uint32_t queued = 0;

    splitter->tree = splitter->pairs[start].tree;
    splitter->queue[queued++] = NO_ID;
    for (uint32_t id = first_context; id != NO_ID; id = next_context[id]) {
        struct node *node = node_of(splitter, profile->contexts[id].function);
        uint32_t pair = pair_of(splitter, id, NO_ID);
        if (pair != NO_ID)
            has_path[pair] = true;
        if (!node->is_reached)
            splitter->queue[queued++] = profile->contexts[id].function;
        node->is_reached = true;
        note_context(splitter, id, plus(cpu_ns[id], context_self(profile, METRIC_CALLS, id)));
    }
    for (uint32_t i = end; i-- > start;)
        node_of(splitter, splitter->pairs[i].caller)->first_pair = i + 1;
    reach(splitter, &queued, end, false);
    reach(splitter, &queued, end, true);
    for (uint32_t next = 0; next < queued; next++) {
        uint32_t caller = splitter->queue[next], first = node_of(splitter, caller)->first_pair;
        for (uint32_t i = first - 1; first && i < end && splitter->pairs[i].caller == caller; i++)
            give_path(splitter, i, has_path);
    }
    for (uint32_t i = start; i < end; i++)
        give_path(splitter, i, has_path);
}

/* Returns each tree's first context, and fills in each context's next one. */
static uint32_t *list_by_tree(const struct profile *profile, uint32_t *next)
{
    uint32_t *first = allocate(profile->tree_count, sizeof *first);

    for (uint32_t tree = 0; tree < profile->tree_count; tree++)
        first[tree] = NO_ID;
    for (uint32_t id = profile->context_count; id--;) {
        next[id] = first[profile->contexts[id].tree];
        first[profile->contexts[id].tree] = id;
    }
    return first;
}

static void give_all_paths(struct splitter *splitter)
{
    const struct profile *profile = splitter->profile;
    struct evidence evidence = evidence_gather(profile);
    uint32_t *next = allocate(profile->context_count, sizeof *next);
    uint32_t *first = list_by_tree(profile, next);
    bool *has_path = allocate(splitter->pair_count, sizeof *has_path);

    for (uint32_t start = 0, end = 0; start < splitter->pair_count; start = end) {
        while (end < splitter->pair_count &&
               splitter->pairs[end].tree == splitter->pairs[start].tree)
            end++;
        give_paths(splitter, start, end, next, first[splitter->pairs[start].tree], has_path,
                   evidence.cpu_ns);
    }
    evidence_free(&evidence);
    free(next);
    free(first);
    free(has_path);
}

/* A pair's calls are all on one path if its caller has only one, and that is certain itself. A
 * count-only caller may also have paths that nothing has met, unless it is certain. */
static void mark_estimates(struct splitter *splitter, const uint32_t *pair_ids)
{
    struct profile *profile = splitter->profile;
    uint32_t *next = allocate(profile->context_count, sizeof *next);
    uint32_t *first = list_by_tree(profile, next);

    for (uint32_t function = 0; function <= profile->function_count; function++)
        splitter->nodes[function].tree_plus_one = 0;
    for (splitter->tree = 0; splitter->tree < profile->tree_count; splitter->tree++) {
        for (uint32_t id = first[splitter->tree]; id != NO_ID; id = next[id])
            node_of(splitter, profile->contexts[id].function)->context_count++;
        for (uint32_t id = first[splitter->tree]; id != NO_ID; id = next[id]) {
            struct context *context = &profile->contexts[id];
            struct context *parent =
                context->parent == NO_ID ? NULL : &profile->contexts[context->parent];
            if (pair_ids[id] == NO_ID || !splitter->pairs[pair_ids[id]].calls)
                continue;
            context->flags |= CONTEXT_ESTIMATED;
            if (!splitter->pairs[pair_ids[id]].is_sure ||
                (parent && (node_of(splitter, parent->function)->context_count > 1 ||
                            parent->flags & CONTEXT_CALLS_ESTIMATED)))
                context->flags |= CONTEXT_CALLS_ESTIMATED;
            /* The caller's self time holds whatever of these calls no sample has hit. */
            if (parent)
                parent->flags |= CONTEXT_ESTIMATED;
        }
    }
    free(next);
    free(first);
}

static void hand_out(struct splitter *splitter, const uint32_t *pair_ids)
{
    struct profile *profile = splitter->profile;
    struct evidence evidence = evidence_gather(profile);
    struct portions *portions = allocate(splitter->pair_count, sizeof *portions);
    uint64_t *timed = allocate(splitter->pair_count, sizeof *timed);
    uint64_t *weights = allocate(profile->context_count, sizeof *weights);

    for (uint32_t id = 0; id < profile->context_count; id++)
        if (pair_ids[id] != NO_ID)
            timed[pair_ids[id]] =
                plus(timed[pair_ids[id]], context_self(profile, METRIC_CALLS, id));
    for (uint32_t id = 0; id < profile->context_count; id++) {
        if (pair_ids[id] == NO_ID)
            continue;
        struct portions *portion = &portions[pair_ids[id]];
        weights[id] = evidence_weight(splitter->recording, &evidence, id, timed[pair_ids[id]]);
        portion->calls = splitter->pairs[pair_ids[id]].calls;
        portion->weight = plus(portion->weight, weights[id]);
        portion->uncalled_paths += evidence.is_uncalled[id];
    }
    for (uint32_t id = 0; id < profile->context_count; id++)
        if (pair_ids[id] != NO_ID)
            profile_charge(
                profile, METRIC_CALLS, id,
                portions_serve(&portions[pair_ids[id]], weights[id], evidence.is_uncalled[id]));
    evidence_free(&evidence);
    free(portions);
    free(timed);
    free(weights);
}

void split_pairs(struct recording *recording, struct pair *pairs, uint32_t count)
{
    struct profile *profile = recording->profile;
    struct splitter splitter = {recording,
                                profile,
                                pairs,
                                join_equal(pairs, count),
                                allocate(profile->function_count + 1, sizeof(struct node)),
                                allocate(profile->function_count + 1, sizeof(uint32_t)),
                                allocate(profile->function_count, sizeof(uint32_t)),
                                0};

    give_all_paths(&splitter);
    uint32_t *pair_ids = allocate(profile->context_count, sizeof *pair_ids);
    for (uint32_t id = 0; id < profile->context_count; id++)
        pair_ids[id] = pair_of(&splitter, id, id ? pair_ids[id - 1] + 1 : 0); /* made in order */
    mark_estimates(&splitter, pair_ids);
    hand_out(&splitter, pair_ids);
    free(pair_ids);
    free(splitter.nodes);
    free(splitter.queue);
    free(splitter.models);
}
