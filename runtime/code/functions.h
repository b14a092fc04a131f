/* The process's table of functions and named regions. */
#ifndef KPRF_FUNCTIONS_H
#define KPRF_FUNCTIONS_H

#include "base/arch.h"

/* Stand-ins for a function's ref. No record lies so early in the file. */
enum { FUNCTION_EXCLUDED = 1, FUNCTION_DROPPED = 2 };

/* Each finds or adds the record. They take the lock, which the caller must not hold. */
kprf_ref functions_at(uintptr_t address);
kprf_ref functions_region(const char *name);

/* A hook has seen a call of it, where samples alone may have added its record. Needs the write
 * lock. */
void functions_note_call(kprf_ref function);

/* Lets a wrapper stand in the tree as a function with this name and these flags, by passing
 * `address` to the hooks. The name must live for ever. Needs the write lock. */
bool functions_declare(uintptr_t address, const char *name, uint32_t flags);
/* Whether it was declared as a wait. A region is declared by its name's map_text_key(). Needs the
 * lock. */
bool functions_is_wait(uintptr_t address);

/* In a forked child. */
void functions_forget(void);

#endif
