/* Sorting in place, as qsort calls malloc. */
#ifndef KPRF_SORT_H
#define KPRF_SORT_H

#include "base/arch.h"

struct pair {
    uint64_t key, value;
};

void sort_pairs(struct pair *pairs, size_t count);

/* The index of the first sorted pair whose key is `key` or more. Calls nothing. */
size_t sort_lower_bound(const struct pair *pairs, size_t count, uint64_t key);

#endif
