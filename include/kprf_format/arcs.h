/* Who called whom, and from where. */
#ifndef KPRF_FORMAT_ARCS_H
#define KPRF_FORMAT_ARCS_H

#include "kprf_format.h"

#define KPRF_SECTION_CALL_SITES 21
#define KPRF_SECTION_ARCS 64 /* `owner` is the thread */

enum kprf_call_site_flag {
    /* The caller did not make the call itself: code without hooks lay between, or a signal. */
    KPRF_CALL_INDIRECT = 1 << 0,
    /* The true caller may be a count-only function that is inlined in `caller`, at `address`. */
    KPRF_CALL_IN_HOST = 1 << 1,
    /* The true caller left no trace on the stack, and `caller` is a guess. */
    KPRF_CALL_GUESSED = 1 << 2,
    /* The callee is inlined, and `address` is that of its hook. */
    KPRF_CALL_INLINED = 1 << 3,
};

/* One place that calls one function. All threads share these. */
struct kprf_call_site {
    uint64_t address; /* at run time, within the call or jump; 0 if there is none */
    kprf_ref module;
    kprf_ref caller; /* 0 if no recorded function is on the stack */
    kprf_ref callee;
    uint32_t flags; /* enum kprf_call_site_flag */
    /* How many count-only calls were timed all the same. In the callee's histogram, each counts
     * for all the calls that it stands for. */
    uint32_t spot_checks;
    uint32_t writer_state;
};

/* One thread's calls from one call site. May repeat. */
struct kprf_arc {
    uint64_t counted; /* count-only calls, which are in no context: see kprf_arc_counted() */
    kprf_ref site;
    uint32_t writer_state;
    /* A record for count-only calls ends here. */
    uint64_t calls; /* that contexts have too */
    uint64_t ticks; /* of those that were timed and have ended */
};

#define KPRF_SHORT_ARC_SIZE 16

/* A call takes one from the low 16 bits, which are signed and tell the writer when to look at the
 * arc again. The rest is the count at which they will be 0. */
#define KPRF_ARC_COUNTDOWN_BITS 16

static inline uint64_t kprf_arc_counted(uint64_t word)
{
    int64_t calls = (int64_t)(word >> KPRF_ARC_COUNTDOWN_BITS) - (int16_t)(word & UINT16_MAX);

    return calls > 0 ? (uint64_t)calls : 0;
}

#endif
