/* One chain of calls, as deep as asked. Usage: recursion DEPTH, with a large stack limit. */
#include <stdlib.h>

static volatile long sink;

static __attribute__((noinline)) void descend(long depth)
{
    if (depth > 1)
        descend(depth - 1);
    sink = depth;
}

int main(int argc, char **argv)
{
    descend(argc > 1 ? strtol(argv[1], NULL, 10) : 1);
    return 0;
}
