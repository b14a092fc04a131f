/* What differs in a process that `kprf attach` has brought the runtime into.
 *
 * It starts late: threads, handlers, masks and open calls are there already, and the runtime
 * stands behind libc, so a wrapper is reached only where a slot has been pointed at it. And it
 * leaves: see `leave` in record/feature.h. The code stays loaded. Once no thread is using them, all
 * of the runtime's variables go back to their first values, thread-local ones too, and whatever it
 * has mapped is unmapped. So the next attach finds a new runtime, and no feature has to tidy up. */
#ifndef KPRF_ATTACHED_H
#define KPRF_ATTACHED_H

#include "base/arch.h"
#include "kprf_attach.h"

/* For a variable that keeps its value from one attach to the next. A wrapper needs that for all
 * that it reads while the gate is shut, as a thread may sleep in it for days. */
#define LASTING __attribute__((section("lasting")))

extern HIDDEN struct attached {
    bool is_late; /* this copy came by `kprf attach` */
    /* It rises as an attach ends, and again as its memory goes. A wrapper whose call may take any
     * time reads it first. If it has changed by the return, all that the wrapper found or began is
     * gone. */
    uint32_t departures;
    uint32_t pins;
    bool is_asked_to_leave; /* by kprf, which can then halt all threads for a change of code */
    /* From the start of an attach until its memory goes. The variables stand in for `environ`. */
    struct kprf_order *order;
    char **variables;
} attached;

INLINE uint32_t attached_era(void)
{
    return load_acquire(&attached.departures);
}

/* Keeps the runtime's memory through a call that may wait for a lock, but not for long. */
INLINE void attached_pin(bool pins)
{
    if (unlikely(attached.is_late))
        __atomic_add_fetch(&attached.pins, pins ? 1 : UINT32_MAX, __ATOMIC_SEQ_CST);
}

#endif
