/* Spot checks: a few calls of a count-only function are timed all the same, so that its percentiles
 * describe the whole run.
 *
 * They come in bursts, as the function's exits may first have to be put back. A burst starts after
 * a random number of an arc's calls, whatever those took, and times calls at random distances. Each
 * then stands for its share of the arc's calls since the burst before. Together they take a fixed
 * small part of the process's time. */
#ifndef KPRF_SPOTS_H
#define KPRF_SPOTS_H

#include "base/clock.h"
#include "record/arcs.h"
#include "record/routines.h"

#define SPOT_DISTANCE 8

/* The caller of all these has acquired the lane. */

/* When an arc's countdown has run out. Returns the next countdown. */
uint16_t spots_consider(struct lane *lane, struct kprf_arc *arc, struct routine *routine);

/* Adds the lane's burst to the profile. */
void spots_end_burst(struct lane *lane);

/* The rest use no lock and no vector register. */

/* Counts a call of the burst's arc, and times it. While one is open, all of that arc's calls come
 * here: a deeper one is a recursion, and any other shows that it was left by a jump. */
INLINE void spots_enter(struct lane *lane, const struct call *call)
{
    struct burst *burst = &lane->burst;

    arcs_count(burst->arc, 1, 0);
    burst->calls_left--;
    if (call->sp < burst->sp)
        return;
    burst->sp = call->sp;
    burst->call_site = call->call_site;
    burst->function = call->style == KPRF_HOOKS_CYG ? call->function : 0;
    burst->start = arch_ticks();
}

INLINE bool spots_is_exit(const struct lane *lane, const struct call *call)
{
    const struct burst *burst = &lane->burst;

    if (!burst->sp || call->call_site != burst->call_site || call->function != burst->function)
        return false;
    /* A function may jump to the exit hook, once its own frame is gone. */
    return call->hook_pc == call->call_site ? call->sp > burst->sp : call->sp == burst->sp;
}

INLINE void spots_exit(struct lane *lane)
{
    struct burst *burst = &lane->burst;
    uint64_t now = arch_ticks();

    burst->ticks[burst->count++ % BURST_SPOTS] = now - burst->start;
    burst->sp = 0;
    arcs_count(burst->arc, 0, (uint16_t)(next_random(&burst->random) % SPOT_DISTANCE));
}

/* Whether the burst goes on with this arc's next call. */
INLINE bool spots_want(const struct lane *lane, const struct kprf_arc *arc)
{
    const struct burst *burst = &lane->burst;

    return arc == burst->arc && burst->count < BURST_SPOTS && burst->calls_left &&
           !burst->routine->has_silent_exits;
}

#endif
