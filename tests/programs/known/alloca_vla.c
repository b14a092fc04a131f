/* Frames that grow and shrink by different amounts on each call, with jumps out of them. */
// path: main;grower 200
// path: main;grower;after 600
// path: main;grower;scoped;after 800
// path: main;catcher;jumper;jumper;jumper 200
// path: main;catcher;after 200
// calls: after 1600
#include "known.h"

#include <alloca.h>

static jmp_buf landing;

LEAF(after);

NOINLINE void scoped(int size)
{
    for (int i = 3; i > 0; i--) {
        char block[size * i];
        USE(block);
        after();
    }
    after();
}

NOINLINE void grower(int size)
{
    for (int i = 0; i < 3; i++) {
        USE(alloca(size));
        after();
    }
    scoped(size);
}

NOINLINE void jumper(int size, int depth)
{
    USE(alloca(size));
    if (!depth)
        longjmp(landing, 1);
    jumper(size, depth - 1);
    USE(0);
}

NOINLINE void catcher(int size)
{
    if (!setjmp(landing))
        jumper(size, 2);
    USE(alloca(5 * (size_t)size));
    after();
}

int main(void)
{
    for (int i = 0; i < 200; i++) {
        grower(1 + i * 37 % 3000);
        catcher(1 + i * 53 % 700);
    }
    return 0;
}
