/* The one place that writes code. A page is writable only from a write until patch_close(), and
 * stays executable meanwhile, as other threads may be running it. These need the write lock. */
#ifndef KPRF_PATCH_H
#define KPRF_PATCH_H

#include "base/arch.h"

/* Whether other threads can see only all or none of a write of so many bytes. AMD promises that
 * of code within an aligned quadword, and no further. */
INLINE bool patch_is_atomic(uintptr_t address, size_t size)
{
    return address % sizeof(uint64_t) + size <= sizeof(uint64_t);
}

/* Returns 0, or the errno value of the system's refusal. */
int patch_write(uintptr_t address, const void *bytes, size_t size);
void patch_close(void);

/* After new code was written and before a branch is pointed at it: makes every CPU drop what it may
 * have fetched from there. False if that cannot be done. */
bool patch_publish(void);

/* Whether no other thread can be running code that is being changed. */
bool patch_is_alone(void);

/* For a breakpoint, which needs no atomic store. A debugger's way of writing comes first, as it
 * works where no page may be both writable and executable. */
bool patch_write_as_debugger(uintptr_t address, const void *bytes, size_t size);

#endif
