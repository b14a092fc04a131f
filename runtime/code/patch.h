/* The one place that writes code. A page is writable only during a write, and stays executable
 * meanwhile, as other threads may be running it. These need the write lock. */
#ifndef KPRF_PATCH_H
#define KPRF_PATCH_H

#include "base/arch.h"

/* Whether other threads can see only all or none of a write of so many bytes. */
INLINE bool patch_is_atomic(uintptr_t address, size_t size)
{
    return size <= sizeof(uint64_t) && address % CACHE_LINE + size <= CACHE_LINE;
}

/* Returns 0, or the errno value of the system's refusal. */
int patch_write(uintptr_t address, const void *bytes, size_t size);

/* For a breakpoint, which needs no atomic store. A debugger's way of writing comes first, as it
 * works where no page may be both writable and executable. */
bool patch_write_as_debugger(uintptr_t address, const void *bytes, size_t size);

/* In a forked child, whose parent may have been in the middle of a write. */
void patch_after_fork(void);

#endif
