/* Keeps functions apart when dlclose lets another module take their addresses. */
#ifndef KPRF_UNLOAD_H
#define KPRF_UNLOAD_H

#include "calls/lane.h"

/* Around the real dlclose. */
void unload_begin(void);
void unload_end(void);

/* Drops what a lane knows of addresses, if a module has gone since it last looked. */
void unload_catch_up(struct lane *lane);

/* Before a function is looked up by its address. False if the answer must not be cached. */
bool unload_check(struct lane *lane, uintptr_t function);

/* In a forked child. */
void unload_forget(void);

#endif
