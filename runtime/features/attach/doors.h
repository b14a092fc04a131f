/* An attached runtime stands behind libc, so no call finds its wrappers by itself. This points
 * slots at those that it cannot do without. */
#ifndef KPRF_DOORS_H
#define KPRF_DOORS_H

#include "code/binding.h"

/* Needs the write lock. */
void doors_open(const struct scope *scope, const struct linkage *module);

#endif
