/* OpenMP's barriers as waits. libgomp sleeps by system calls of its own, so its entry points are
 * wrapped instead: wait_list.h has the explicit barriers. That at a region's end is no call. It
 * lasts from the return of the region's function until the thread next runs such a function, or
 * until the call that started the region returns. */
#ifndef KPRF_OPENMP_H
#define KPRF_OPENMP_H

#include "code/binding.h"

/* False in a program with tasks, whose threads run those at a barrier. */
bool openmp_barriers_only_wait(void);

/* These need the write lock. */

/* Whether this is a name of libgomp's or libomp's. It is told of every import. */
bool openmp_notice_import(const char *name);
/* Whether a function of that name starts a region, and its wrapper, or 0. */
bool openmp_starts_region(const char *name);
uintptr_t openmp_wrap(const struct scope *scope, const char *name, uintptr_t function);

#endif
