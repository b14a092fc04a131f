/* `auto` mode's policy: which calls of a context go untimed, and what they are taken to cost.
 *
 * A context is tiny while its mean time is below the lane's `tiny_ticks`. So timing costs any
 * other context at most a fixed share of its own time. */
#ifndef KPRF_ESTIMATE_H
#define KPRF_ESTIMATE_H

#include "record/lane.h"

#define ESTIMATE_TINY_NS 1000
#define ESTIMATE_HOT_CALLS 64
#define ESTIMATE_LONGEST_GAP 64
#define ESTIMATE_HOTTEST_CALLS 65536
#define ESTIMATE_HOTTEST_GAP 256
#define ESTIMATE_SLOW_FACTOR 8
#define ESTIMATE_PROBATION 16

/* kprf_estimate.writer_state */
enum { ESTIMATE_GAP, ESTIMATE_PROBATION_LEFT, ESTIMATE_DOUBTFUL_TICKS };

/* Whether the context has just proved both hot and tiny. */
INLINE bool estimate_is_due(const struct kprf_context *context, uint64_t tiny_ticks)
{
    return tiny_ticks && !context->estimate && context->calls % ESTIMATE_HOT_CALLS == 0 &&
           context->ticks < context->calls * tiny_ticks;
}

/* After a timed call: lets it stand for the gap before it, and sets the next gap. */
INLINE void estimate_review(struct lane *lane, struct kprf_context *context, uint64_t total)
{
    struct kprf_estimate *estimate = lane_at(lane, context->estimate);
    uint64_t *state = estimate->writer_state;

    if (context->calls < context->next_timed)
        return;
    uint64_t gap_ticks = state[ESTIMATE_GAP] * total;
    estimate->judged_calls += state[ESTIMATE_GAP];
    estimate->judged_ticks += gap_ticks;
    state[ESTIMATE_GAP] = 0;
    if (total > lane->tiny_ticks * ESTIMATE_SLOW_FACTOR) {
        /* Two slow calls running: it turned slow within the last gap, half way on average. */
        estimate->judged_ticks -= state[ESTIMATE_DOUBTFUL_TICKS];
        state[ESTIMATE_DOUBTFUL_TICKS] = gap_ticks / 2;
        state[ESTIMATE_PROBATION_LEFT] = ESTIMATE_PROBATION;
    } else if (state[ESTIMATE_PROBATION_LEFT]) {
        state[ESTIMATE_DOUBTFUL_TICKS] = 0;
        state[ESTIMATE_PROBATION_LEFT]--;
    } else if (context->ticks + estimate->judged_ticks < context->calls * lane->tiny_ticks) {
        uint64_t longest =
            context->calls < ESTIMATE_HOTTEST_CALLS ? ESTIMATE_LONGEST_GAP : ESTIMATE_HOTTEST_GAP;
        state[ESTIMATE_GAP] = next_random(&lane->random) & (longest - 1);
        estimate->skips += state[ESTIMATE_GAP];
        context->next_timed = context->calls + state[ESTIMATE_GAP];
    }
}

#endif
