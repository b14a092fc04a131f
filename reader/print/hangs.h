/* Blocked threads and deadlocks in words. All texts come from malloc. */
#ifndef READER_PRINT_HANGS_H
#define READER_PRINT_HANGS_H

#include "base/options.h"
#include "model/hangs.h"

/* Such as "checking, held by thread 12 (spender) in transfer". NULL if the thread is in no wait, or
 * in one that has no object. */
char *block_text(const struct profile *profile, const struct options *options,
                 const struct block *block);

/* The path of its last sample, if that says more than its open stack; or else NULL. */
char *sighting_text(const struct profile *profile, const struct options *options,
                    const struct block *block);

/* A sentence that goes round the cycle of which the thread is the first; or else NULL. */
char *deadlock_text(const struct profile *profile, const struct block *blocks, uint32_t thread);

#endif
