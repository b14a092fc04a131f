#include "base/spans.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"

/* Spans seldom nest, so only a few before the nearest can cover an address that it does not. */
#define LOOK_BACK 8

void spans_add(struct spans *spans, struct span span)
{
    APPEND(spans->items, spans->count, span);
    spans->sorted = false;
}

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left, *b = right;

    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->rank, a->rank);
}

uint32_t spans_count_before(struct spans *spans, uint64_t address)
{
    uint32_t low = 0, high = spans->count;

    if (!spans->sorted && spans->count)
        qsort(spans->items, spans->count, sizeof *spans->items, compare_spans);
    spans->sorted = true;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (spans->items[middle].start < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct span *spans_find(struct spans *spans, uint64_t address)
{
    uint32_t low = spans_count_before(spans, address + 1);

    for (uint32_t back = 1; back <= low && back <= LOOK_BACK; back++) {
        const struct span *span = &spans->items[low - back];
        if (address - span->start < greatest(span->size, 1))
            return span;
    }
    return NULL;
}

void spans_free(struct spans *spans)
{
    free(spans->items);
    *spans = (struct spans){0};
}
