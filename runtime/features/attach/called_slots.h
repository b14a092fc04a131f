/* Code that was built with -fno-plt calls through the slots that also give functions' addresses. A
 * program that has been running may hold such an address and compare it, so an attached runtime
 * may change only the slots that no instruction does more with than call. */
#ifndef KPRF_CALLED_SLOTS_H
#define KPRF_CALLED_SLOTS_H

#include "code/linkage.h"

/* Needs the write lock. */
bool called_slots_has(const struct linkage *module, const struct slot *slot);

#endif
