/* Runs a seccomp filter as the kernel would. Signal handlers may call this. */
#ifndef KPRF_FILTER_H
#define KPRF_FILTER_H

#include <linux/filter.h>
#include <stdbool.h>

#include "base/system.h"

/* True only if the call would simply be made. The filter need not be valid. */
bool filter_allows(const struct sock_fprog *filter, long number,
                   const long arguments[static SYSTEM_ARGUMENTS]);

#endif
