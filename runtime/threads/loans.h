/* Preemptive coroutines: a signal handler that switches to another stack.
 *
 * It may have interrupted a hook, which will carry on with its lane whenever that stack is
 * resumed. So the lane is lent to the stack until then, and the thread takes another. */
#ifndef KPRF_LOANS_H
#define KPRF_LOANS_H

#include "record/lane.h"

/* Before a jump to `target`: lends the lane, if this is a handler that leaves its stack. */
void loans_leave(const struct call *call, struct registers target);

/* If `sp` is where a stack with a lane on loan resumes, makes that the thread's lane again,
 * and returns true. */
bool loans_arrive(const struct call *call, uintptr_t sp);

bool loans_are_out(const struct lane *own);

/* Takes the time that the lane was away out of its open calls. No hook may be pending on it. */
void loans_settle(struct lane *lane);

#endif
