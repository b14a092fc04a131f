/* Evaluates the DWARF expressions of unwind tables. Signal handlers may call this. */
#ifndef KPRF_EXPRESSION_H
#define KPRF_EXPRESSION_H

#include "code/unwind.h"

/* The expression starts with its length, and has `first` on its stack unless that is NULL. It reads
 * the cursor's `all`. False if it needs a register or memory that we lack, or does not end. */
bool expression_value(struct cursor *cursor, const uint8_t *expression, const uintptr_t *first,
                      uintptr_t *value);

#endif
