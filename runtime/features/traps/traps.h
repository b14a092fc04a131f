/* Breakpoints on the empty functions that some allocators call. See kprf.h. */
#ifndef KPRF_TRAPS_H
#define KPRF_TRAPS_H

#include <stdbool.h>

#include "kprf.h"

kprf_trap *traps_arm_symbol(const char *symbol, unsigned size_argument);
kprf_trap *traps_arm_address(uintptr_t function, unsigned size_argument, const char *kind);
void traps_disarm(kprf_trap *trap);

/* Whether one has ever been armed. Signal handlers may call this. */
bool traps_exist(void);

/* Around the program's own change of SIGTRAP's action, which we then pass signals on to. */
void traps_step_aside(void);
void traps_step_back_in(void);

#endif
