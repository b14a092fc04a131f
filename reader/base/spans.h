/* Finds the range of addresses that covers one. Start with `struct spans spans = {0}`. */
#ifndef READER_BASE_SPANS_H
#define READER_BASE_SPANS_H

#include <stdbool.h>
#include <stdint.h>

struct span {
    uint64_t start, size;
    const void *item;
    uint32_t rank; /* of several that start at one address, the lowest wins */
};

struct spans {
    struct span *items;
    uint32_t count;
    bool sorted;
};

void spans_add(struct spans *spans, struct span span);

/* NULL if none covers it. An empty span covers just its start. */
const struct span *spans_find(struct spans *spans, uint64_t address);

/* Sorts the spans, and returns how many start below the address. */
uint32_t spans_count_before(struct spans *spans, uint64_t address);

void spans_free(struct spans *spans);

#endif
