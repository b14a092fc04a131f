/* Copies names into the profile, so that it outlives the binaries. All need the write lock. */
#ifndef KPRF_SYMBOLS_H
#define KPRF_SYMBOLS_H

#include "code/modules.h"

/* Asks for the name of the function or variable at an address. Those of functions, samples and
 * allocation sites are found without asking. The module may be NULL. */
void symbols_want(const struct module *module, uintptr_t address);

/* Stores the names that are new since the last time. */
void symbols_store(void);
/* The same, but the program's own can wait, as it is never unloaded. */
void symbols_store_libraries(void);

/* Makes the next of those look at old samples again, as their records may have been reused. */
void symbols_rewind(void);

/* In a forked child. */
void symbols_forget(void);

#endif
