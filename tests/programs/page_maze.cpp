// Call paths with known counts: `leaf` under three callers, a chain that is deeper than a screen,
// a function too narrow to draw, and templates of the standard library.
#include <map>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile int sink;

NOINLINE void leaf()
{
    sink = sink + 1;
}

NOINLINE void repeat(int count)
{
    for (int i = 0; i < count; i++)
        leaf();
}

NOINLINE void speck()
{
    sink = 0;
}

NOINLINE void north()
{
    repeat(6000);
}

// It sleeps so that it has a width in time too, once the hooks' cost is taken off.
NOINLINE void east()
{
    usleep(50000);
    repeat(2000);
    for (int i = 0; i < 1000; i++)
        leaf();
}

NOINLINE void descend(int depth)
{
    if (depth > 1)
        descend(depth - 1);
    else
        repeat(20000);
}

NOINLINE void collect()
{
    std::map<int, int> squares;
    squares[1] = 1;
}

int main()
{
    descend(40);
    north();
    east();
    collect();
    speck();
}
