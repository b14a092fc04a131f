/* libc starts some threads by itself, where no wrapper of pthread_create sees them: C11's, and
 * those that deliver a SIGEV_THREAD. So the program's calls that name their functions come to us
 * first. The same calls tell us when the program finds the queue of signals full.
 *
 * They come by the modules' slots. An exported wrapper would keep libc's function out of a static
 * program, whose threads register at their first hook anyway. */
#ifndef KPRF_LIBC_THREADS_H
#define KPRF_LIBC_THREADS_H

#include "code/binding.h"

/* Needs the write lock. */
void libc_threads_rebind(const struct scope *scope, const struct linkage *module);

#endif
