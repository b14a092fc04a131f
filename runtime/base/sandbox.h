/* The program's seccomp filters. A filter may kill the program for a call that only the runtime
 * makes, so we keep a copy of each, and our private syscall() fails with EPERM instead. */
#ifndef KPRF_SANDBOX_H
#define KPRF_SANDBOX_H

#include "base/filter.h"

/* For the calling thread. Signal handlers may call it. */
bool sandbox_allows(long number, const long arguments[static SYSTEM_ARGUMENTS]);

/* Before the calling thread installs a filter. Returns what to pass to sandbox_withdraw() if the
 * kernel then refuses it. Takes the lock. */
struct sandbox *sandbox_add(const struct sock_fprog *filter, bool is_for_all_threads);
void sandbox_withdraw(struct sandbox *sandbox);

#endif
