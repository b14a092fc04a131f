#include "load/recording/overhead.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"

/* Fewer samples say less than the calibration does. */
#define LEAST_SAMPLES 20
/* What one context has no room for goes to the others in the next round. */
#define ROUNDS 4
/* In one round. A sleeper must not take on what no other context has room for. */
#define MOST_TIMES_CALIBRATED 8

static uint64_t subtracted_from(const struct profile *profile, uint32_t id)
{
    return minus(context_self(profile, METRIC_RAW_TIME, id),
                 context_self(profile, METRIC_TIME, id));
}

/* Returns, by context, the time that no sample of the program's own code accounts for. The wall
 * time of an uninstrumented leaf is its caller's. */
static uint64_t *find_room(const struct profile *profile)
{
    uint64_t *room = allocate(profile->context_count, sizeof *room);

    for (uint32_t id = profile->context_count; id--;) {
        const struct context *context = &profile->contexts[id];
        uint64_t cpu = plus(room[id], context_self(profile, METRIC_CPU, id));
        if (profile->functions[context->function].flags & FUNCTION_UNINSTRUMENTED &&
            context->parent != NO_ID)
            room[context->parent] = plus(room[context->parent], cpu);
        room[id] = minus(context_self(profile, METRIC_TIME, id), cpu);
    }
    return room;
}

/* Shares out each tree's `rest` in proportion to the hooks in each context. A context that really
 * waits has few hooks, and so keeps its time. */
static void subtract_once(struct profile *profile, uint64_t *rest, uint64_t *room,
                          const uint64_t *hooks)
{
    uint64_t *weights = allocate(profile->tree_count, sizeof *weights);
    uint64_t *amounts = copy_array(rest, profile->tree_count, sizeof *amounts);

    for (uint32_t id = 0; id < profile->context_count; id++)
        if (room[id])
            weights[profile->contexts[id].tree] =
                plus(weights[profile->contexts[id].tree], hooks[id]);
    for (uint32_t id = 0; id < profile->context_count; id++) {
        uint32_t tree = profile->contexts[id].tree;
        uint64_t most = least(room[id], scale(hooks[id], MOST_TIMES_CALIBRATED, 1));
        uint64_t taken = least(most, scale(amounts[tree], hooks[id], weights[tree]));
        profile->metrics[METRIC_TIME].context_self[id] -= taken;
        room[id] -= taken;
        rest[tree] = minus(rest[tree], taken);
    }
    free(weights);
    free(amounts);
}

void subtract_sampled_overhead(struct profile *profile)
{
    uint64_t period = profile->processes[0].sample_period_ns;

    if (!period || !profile->metrics[METRIC_TIME].recorded)
        return;
    uint64_t *rest = allocate(profile->tree_count, sizeof *rest), *room = find_room(profile);
    uint64_t *hooks = allocate(profile->context_count, sizeof *hooks);

    for (uint32_t i = 0; i < profile->thread_count; i++)
        if (profile->threads[i].overhead_ns / period >= LEAST_SAMPLES)
            rest[profile->threads[i].tree] = profile->threads[i].overhead_ns;
    for (uint32_t id = 0; id < profile->context_count; id++) {
        hooks[id] = subtracted_from(profile, id);
        rest[profile->contexts[id].tree] = minus(rest[profile->contexts[id].tree], hooks[id]);
    }
    for (int round = 0; round < ROUNDS; round++)
        subtract_once(profile, rest, room, hooks);
    free(rest);
    free(room);
    free(hooks);
}
