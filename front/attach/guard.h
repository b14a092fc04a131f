/* The process that does an attach's work. It is in a session of its own and ignores signals, so it
 * sees the work through even if kprf is killed. */
#ifndef FRONT_ATTACH_GUARD_H
#define FRONT_ATTACH_GUARD_H

#include "base/problem.h"
#include "kprf_attach.h"
#include "load/family.h"

struct plan {
    struct roots roots;
    struct pids spared; /* processes that have a runtime of their own */
    double seconds;     /* 0 for no limit */
    bool is_quiet;
    const struct kprf_order *wishes;
};

/* Records until the time is up, the processes have ended, or `lifeline` closes. */
enum status guard_run(const struct plan *plan, int lifeline);

#endif
