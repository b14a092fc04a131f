/* Keeps the calls that a sample's frames will return to, for source lines and inlined functions.
 * A backtrace has only functions, and ends at the innermost open call. This goes on to the end of
 * the stack, and is given up first when room runs out. Signal handlers may call these. */
#ifndef KPRF_RETURNS_H
#define KPRF_RETURNS_H

#include "base/arch.h"

#define RETURNS_MOST 128

/* Innermost first. */
struct returns {
    uint32_t count;
    uintptr_t calls[RETURNS_MOST];
};

INLINE void returns_add(struct returns *returns, uintptr_t call)
{
    if (returns->count < RETURNS_MOST)
        returns->calls[returns->count++] = call;
}

/* Gives the innermost struct kprf_return, or 0. Needs the shield, and takes the lock. */
kprf_ref returns_store(const struct returns *returns);

/* In a forked child. */
void returns_forget(void);

#endif
