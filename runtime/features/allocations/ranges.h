/* The anonymous mappings that are live. Unlike a block, a mapping may go in pieces. These belong
 * to the ledger, and need its turn. */
#ifndef KPRF_RANGES_H
#define KPRF_RANGES_H

#include "base/arch.h"

struct range {
    uintptr_t start, end;
    kprf_ref site; /* 0 while it is only reserved */
};

/* Nothing may be there yet. False for want of memory. */
bool ranges_add(struct range range);

/* Takes out the next piece that lies between the addresses. False if none is left. */
bool ranges_take(uintptr_t start, uintptr_t end, struct range *piece);

/* Whether any address between these is only reserved. */
bool ranges_have_reserved(uintptr_t start, uintptr_t end);

/* With `is_freed` false, as in a forked child, it leaves the memory alone. */
void ranges_clear(bool is_freed);

#endif
