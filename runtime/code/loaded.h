/* The modules that are loaded now, in the order of their addresses. */
#ifndef KPRF_LOADED_H
#define KPRF_LOADED_H

#include "code/modules.h"

/* Sets `found` to a module that overlaps the range, or to NULL. False if the list was changing
 * meanwhile, which cannot happen under the lock. Signal handlers may call this. */
bool loaded_find(uintptr_t start, uintptr_t end, struct module **found);

/* These need the write lock. The module must overlap no other. False for want of memory. */
bool loaded_add(struct module *module);
void loaded_remove(const struct module *module);

/* In a forked child. */
void loaded_forget(void);

#endif
