#include "base/sort.h"

static void sift_down(struct pair *heap, size_t count, size_t hole, struct pair item)
{
    for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
        child += child + 1 < count && heap[child + 1].key > heap[child].key;
        if (heap[child].key <= item.key)
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = item;
}

void sort_pairs(struct pair *pairs, size_t count)
{
    for (size_t i = count / 2; i-- > 0;)
        sift_down(pairs, count, i, pairs[i]);
    while (count-- > 1) {
        struct pair last = pairs[count];
        pairs[count] = pairs[0];
        sift_down(pairs, count, 0, last);
    }
}

size_t sort_lower_bound(const struct pair *pairs, size_t count, uint64_t key)
{
    size_t low = 0;

    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (pairs[middle].key < key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
