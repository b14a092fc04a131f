/* Nearly all calls are callbacks, from a recursion that has no hooks. */
#include <stdlib.h>

#define COUNT 1000000

static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

int main(void)
{
    static int numbers[COUNT];

    for (unsigned i = 0; i < COUNT; i++)
        numbers[i] = (int)(i * 2654435761U >> 8);
    qsort(numbers, COUNT, sizeof *numbers, compare);
    return numbers[0];
}
