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
#define ESTIMATE_SLOW_CALLS_TO_TRUST 16

/* kprf_estimate.writer_state */
struct estimate_state {
    uint64_t gap;            /* the calls skipped before the next timed one */
    uint64_t doubtful_ticks; /* what the last gap took, if it was as slow as the call after it */
    uint32_t probation_left; /* calls that are all timed, after a slow one */
    uint32_t slow_calls;
};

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
    struct estimate_state *state = (struct estimate_state *)estimate->writer_state;
    bool is_slow = total > lane->tiny_ticks * ESTIMATE_SLOW_FACTOR;

    if (context->calls < context->next_timed)
        return;
    /* A slow call may only have been pre-empted. It stands for its gap only once slow calls have
     * proved common, or if the next is slow too: then the change came half way, on average. */
    bool is_doubtful = is_slow && state->slow_calls < ESTIMATE_SLOW_CALLS_TO_TRUST;
    if (!is_doubtful) {
        estimate->judged_calls += state->gap;
        estimate->judged_ticks += state->gap * total;
    }
    estimate->judged_ticks += is_slow ? state->doubtful_ticks / 2 : 0;
    state->doubtful_ticks = is_doubtful ? state->gap * total : 0;
    state->slow_calls += is_doubtful && state->gap;
    state->gap = 0;
    if (is_slow) {
        state->probation_left = ESTIMATE_PROBATION;
    } else if (state->probation_left) {
        state->probation_left--;
    } else if (context->ticks + estimate->judged_ticks < context->calls * lane->tiny_ticks) {
        uint64_t longest =
            context->calls < ESTIMATE_HOTTEST_CALLS ? ESTIMATE_LONGEST_GAP : ESTIMATE_HOTTEST_GAP;
        state->gap = next_random(&lane->random) & (longest - 1);
        estimate->skips += state->gap;
        context->next_timed = context->calls + state->gap;
    }
}

#endif
