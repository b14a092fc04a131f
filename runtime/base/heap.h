/* The runtime's private memory, as it may not call malloc. All need the write lock. */
#ifndef KPRF_HEAP_H
#define KPRF_HEAP_H

#include "base/arch.h"

/* Zeroed and aligned to a cache line. NULL if memory or our share of RLIMIT_AS has run out. */
void *heap_alloc(size_t size);
void heap_free(void *block, size_t size);
/* As heap_free, but the block stays readable, as an interrupted hook may yet look at it. */
void heap_retire(void *block, size_t size);
char *heap_copy(const char *text);

/* Sets address space aside, for when mmap will be forbidden. */
void heap_stock_up(void);

/* What RLIMIT_AS lets us take for each of the heap and the profile. Needs no lock. */
uint64_t heap_address_share(void);

/* How much it has mapped. */
size_t heap_size(void);

/* In a forked child: starts afresh. Older blocks stay valid. */
void heap_forget(void);

#endif
