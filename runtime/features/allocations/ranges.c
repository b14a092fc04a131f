#include "features/allocations/ranges.h"

#include <string.h>

#include "base/heap.h"
#include "base/lock.h"

#define FIRST_CAPACITY 64

/* By falling address, as that is the order in which the kernel hands them out. */
static struct ranges {
    struct range *items;
    size_t count, capacity;
} ranges;

/* The highest range that starts below the address. */
static size_t first_below(uintptr_t address)
{
    size_t low = 0, high = ranges.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges.items[middle].start < address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool grow(void)
{
    size_t capacity = MAX(ranges.capacity * 2, FIRST_CAPACITY), count = ranges.count;

    lock_write();
    struct range *items = heap_alloc(capacity * sizeof *items);
    if (items) {
        if (count)
            memcpy(items, ranges.items, count * sizeof *items);
        ranges_clear(true);
        ranges = (struct ranges){items, count, capacity};
    }
    lock_release();
    return items != NULL;
}

bool ranges_add(struct range range)
{
    if (ranges.count == ranges.capacity && !grow())
        return false;
    size_t place = first_below(range.start);
    memmove(ranges.items + place + 1, ranges.items + place,
            (ranges.count++ - place) * sizeof range);
    ranges.items[place] = range;
    return true;
}

bool ranges_take(uintptr_t start, uintptr_t end, struct range *piece)
{
    size_t place = first_below(end);

    if (start >= end || place == ranges.count || ranges.items[place].end <= start)
        return false;
    struct range whole = ranges.items[place];
    *piece = (struct range){MAX(whole.start, start), MIN(whole.end, end), whole.site};
    if (whole.start < start)
        ranges.items[place].end = start;
    else
        memmove(ranges.items + place, ranges.items + place + 1,
                (--ranges.count - place) * sizeof whole);
    /* What cannot be followed any more goes with the piece. */
    if (whole.end > end && !ranges_add((struct range){end, whole.end, whole.site}))
        piece->end = whole.end;
    return true;
}

bool ranges_have_reserved(uintptr_t start, uintptr_t end)
{
    for (size_t i = first_below(end); i < ranges.count && ranges.items[i].end > start; i++)
        if (!ranges.items[i].site)
            return true;
    return false;
}

void ranges_clear(bool is_freed)
{
    if (is_freed) {
        lock_write();
        heap_free(ranges.items, ranges.capacity * sizeof *ranges.items);
        lock_release();
    }
    ranges = (struct ranges){0};
}
