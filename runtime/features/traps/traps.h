/* Breakpoints on the empty functions that some allocators call. See kprf.h. */
#ifndef KPRF_TRAPS_H
#define KPRF_TRAPS_H

#include "kprf.h"

kprf_trap *traps_arm_symbol(const char *symbol, unsigned size_argument);
kprf_trap *traps_arm_address(uintptr_t function, unsigned size_argument, const char *kind);
void traps_disarm(kprf_trap *trap);

#endif
