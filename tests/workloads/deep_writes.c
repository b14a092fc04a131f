/* Makes a brief system call that may wait, on many long paths. */
#include <unistd.h>

static volatile long sink;

__attribute__((noinline)) static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        sink = write(-1, "", 0);
    sink = depth;
}

int main(void)
{
    for (int i = 0; i < 300000; i++)
        descend(i % 600);
    return 0;
}
