/* Picks the blocks that libkprf-alloc.so records.
 *
 * Blocks of the interval or more are recorded as they are. For the rest, each thread lays its
 * bytes end to end and picks one at random from every interval. A block that holds a picked
 * byte stands for a whole interval, so every byte has the same chance and sums are unbiased. */
#ifndef KPRF_MALLOC_PICKER_H
#define KPRF_MALLOC_PICKER_H

#include "features/allocations/ledger.h"

#define FILTER_SIZE ((size_t)1 << 18)

extern HIDDEN THREAD_LOCAL struct picker_stream {
    uint64_t to_pick;  /* bytes before the next picked one */
    uint64_t interval; /* 0 until the runtime has started */
    uint64_t after_pick, random;
} picker_stream;

/* How many recorded blocks have each hash, so that most frees need look no further. A count
 * that reaches the top stays there. */
extern HIDDEN uint8_t picker_filter[FILTER_SIZE];

INLINE uint8_t *picker_count_of(const void *block)
{
    return &picker_filter[(uintptr_t)block / 16 % FILTER_SIZE];
}

/* True for nearly every block: it is not to be recorded. */
INLINE bool picker_passes(size_t size)
{
    if (unlikely(size >= picker_stream.to_pick || size >= picker_stream.interval))
        return false;
    picker_stream.to_pick -= size;
    return true;
}

/* Hands a change to the process's primary runtime. */
uint64_t picker_tell(struct ledger_change *change, uintptr_t caller, uintptr_t caller_sp);

/* For a block that has not passed. Returns the block, which may be NULL. */
void *picker_record(void *block, size_t size, uintptr_t caller, uintptr_t caller_sp);

/* False for nearly every block: it has not been recorded. */
INLINE bool picker_may_know(const void *block)
{
    return unlikely(load_relaxed(picker_count_of(block)));
}

/* Call it before the block goes back, as another thread may get its address at once. Returns a
 * receipt for picker_restore(), or 0. */
uint64_t picker_release(const void *block);

/* For a block that could not be resized, and so lives on. */
void picker_restore(const void *block, uint64_t receipt);

#endif
