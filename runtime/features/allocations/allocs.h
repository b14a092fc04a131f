/* Charges allocations to call paths, and follows each recorded block to its release. */
#ifndef KPRF_ALLOCS_H
#define KPRF_ALLOCS_H

#include "features/allocations/ledger.h"

/* For libkprf-alloc.so. The interval is 0 while it is too early to ask, and UINT64_MAX if
 * nothing will be recorded. */
uint64_t allocs_heap_interval(void);
/* Fills in the kind and the site of a change to the heap or a mapping, and applies it. */
uint64_t allocs_heap_change(struct ledger_change *change, uintptr_t caller, uintptr_t caller_sp);

struct allocation {
    const void *block;
    uint64_t size, bytes;
    uintptr_t caller, caller_sp;
};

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
