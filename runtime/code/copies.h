/* A process may hold several copies of the runtime: the archive in the program, libkprf.so
 * under a plugin, libkprf-alloc.so. Each has an ELF note that points to its entry points. */
#ifndef KPRF_COPIES_H
#define KPRF_COPIES_H

#include <stdbool.h>

/* The entry points of the copy that was loaded first, or NULL if that is this one. The first
 * call takes the loader's lock. */
const void *copies_earlier(void);

/* After that: whether a copy of an older release came first, and so has the hooks. */
bool copies_follow_older_release(void);

#endif
