/* Charges allocations to call paths, and follows each recorded block to its release. */
#ifndef KPRF_ALLOCS_H
#define KPRF_ALLOCS_H

#include "base/arch.h"

struct allocation {
    const void *block;
    uint64_t size;
    uint64_t bytes; /* that it stands for: more than `size` if it was sampled */
    uintptr_t caller, caller_sp;
};

/* For libkprf-alloc.so. The interval is 0 while it is too early to ask, and UINT64_MAX if
 * nothing will be recorded. */
uint64_t allocs_heap_interval(void);
/* True if the block is being followed. */
bool allocs_heap_record(const struct allocation *allocation);
/* Returns 0 for a block that was not, and otherwise a receipt for undoing the release. */
uint64_t allocs_heap_release(const void *block);
void allocs_heap_restore(const void *block, uint64_t receipt);

/* Signal handlers may call these two. */
void allocs_trap_record(const char *kind, const struct allocation *allocation);
/* An address within libkprf-alloc.so, or 0. */
uintptr_t allocs_heap_library(void);

/* See kprf.h. */
void allocs_start(void);
void allocs_stop(void);
void allocs_pool_record(const char *pool, const void *block, size_t size);
void allocs_pool_release(const char *pool, const void *block);

#endif
