/* Searches the symbol tables of loaded modules. These need the write lock. */
#ifndef KPRF_LOOKUP_H
#define KPRF_LOOKUP_H

#include "code/modules.h"

#define LOOKUP_NAME_SIZE 256

/* Finds the functions with this name or, failing that, this prefix. Returns how many there
 * are: 0, 1, or 2 for several. */
unsigned lookup_address(const char *name, uintptr_t *address);

/* The name of the function that starts at `address`. `module` may be NULL. */
bool lookup_name(const struct module *module, uintptr_t address,
                 char name[static LOOKUP_NAME_SIZE]);

#endif
