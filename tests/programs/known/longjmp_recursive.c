/* A jump lands half way down a recursion, where only the stack tells the frames apart. */
// calls: nest 24
// path: main;nest;after 1
// path: main;nest;nest;after 1
// path: main;nest;nest;nest;after 1
// path: main;nest;nest;nest;nest;after 1
// path: main;nest;nest;nest;nest;nest;nest 4
// calls: after 4
#include "known.h"

static jmp_buf landing;

LEAF(after);

NOINLINE void nest(int depth, int catcher)
{
    if (depth == catcher && setjmp(landing)) {
        after();
        return;
    }
    if (depth == 5)
        longjmp(landing, 1);
    nest(depth + 1, catcher);
    USE(depth);
}

int main(void)
{
    for (int catcher = 0; catcher < 4; catcher++)
        nest(0, catcher);
    return 0;
}
