/* Keeps functions apart when dlclose lets another module take their addresses. */
#ifndef KPRF_UNLOAD_H
#define KPRF_UNLOAD_H

#include "record/lane.h"

/* Around the real dlclose. */
void unload_begin(void);
void unload_end(void);

/* Before a function is looked up by its address. False if the answer must not be cached. */
bool unload_check(struct lane *lane, uintptr_t function);

/* In a forked child. */
void unload_forget(void);

#endif
