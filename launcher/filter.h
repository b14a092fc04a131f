/* Rewrites a compiler's assembly, putting the runtime's hooks in place of its marks. What these
 * look like is the CPU's business: see cpu.h. */
#ifndef KPRF_LAUNCHER_FILTER_H
#define KPRF_LAUNCHER_FILTER_H

#include "assembly.h"

void filter_write(const struct assembly *assembly, FILE *file);

#endif
