/* A compiler may split a function, or copy it, and name the result `f.cold` or `f.isra.0`. */
#ifndef KPRF_PARTS_H
#define KPRF_PARTS_H

#include "code/modules.h"

/* The function that the one at `start` was made from, or 0. The first call for a module reads its
 * symbol table. Needs the write lock. */
uintptr_t parts_origin(const struct module *module, uintptr_t start);

/* In a forked child, whose modules have new numbers. */
void parts_forget(void);

#endif
