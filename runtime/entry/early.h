/* Keeps the calls that come before libc is ready: from ifunc resolvers and preinit functions.
 * There is one thread then, and no TLS or library call is safe. */
#ifndef KPRF_EARLY_H
#define KPRF_EARLY_H

#include "record/lane.h"

void early_enter(const struct call *call);
void early_exit(const struct call *call);
void early_tail(const struct call *call);

#endif
