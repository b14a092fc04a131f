/* Finds where an allocation comes from: the innermost open call, and the frames from there to the
 * code that asked for the memory. */
#ifndef KPRF_ORIGIN_H
#define KPRF_ORIGIN_H

#include "record/lane.h"

/* Fills in only what says where. The lane is the caller's to use, or has no record. Signal
 * handlers may call this. A stack that it has seen before takes no lock or system call. */
struct kprf_alloc_site origin_find(const struct lane *lane, uintptr_t caller, uintptr_t caller_sp);

/* In a forked child. */
void origin_forget(void);

#endif
