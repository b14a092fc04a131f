/* Keeps the calls that come before libc is ready: from ifunc resolvers and preinit functions.
 * There is one thread then, and no TLS or library call is safe. */
#ifndef KPRF_EARLY_H
#define KPRF_EARLY_H

#include "calls/lane.h"

void early_hook(const struct call *call, bool is_entry);
bool early_has_calls(void);

/* Moves them into a lane's tree. The caller has acquired the lane. */
void early_replay(struct lane *lane);

#endif
