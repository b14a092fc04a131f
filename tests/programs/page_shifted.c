/* Sleeps in `steady`, and in `step` under each of two callers, so that time can move from one path
 * to the other. Usage: page_shifted STEADY_MS LEFT_MS RIGHT_MS */
#include <stdlib.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

NOINLINE void steady(int ms)
{
    usleep((useconds_t)ms * 1000);
}

NOINLINE void step(int ms)
{
    usleep((useconds_t)ms * 1000);
}

NOINLINE void left(int ms)
{
    step(ms);
}

NOINLINE void right(int ms)
{
    step(ms);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    steady(atoi(argv[1]));
    left(atoi(argv[2]));
    right(atoi(argv[3]));
    return 0;
}
