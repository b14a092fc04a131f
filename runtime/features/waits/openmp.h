/* OpenMP's barriers as waits. libgomp sleeps by system calls of its own, so its entry points are
 * wrapped instead. */
#ifndef KPRF_OPENMP_H
#define KPRF_OPENMP_H

#include "code/binding.h"

/* False in a program with tasks, whose threads run those at a barrier. */
bool openmp_barriers_only_wait(void);

/* Whether this is a name of libgomp's or libomp's. It is told of every import. */
bool openmp_notice_import(const char *name);

#endif
