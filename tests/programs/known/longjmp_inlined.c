/* Jumps out of inlined functions, which have no frame of their own, to their host and past it. */
// inlined: yes
// path: main;host;outer;inner 20
// path: main;host;outer;inner;leap 10
// path: main;host;sibling;after 20
// path: main;host;after 20
// path: main;wrapper;far_host;passer;outer;inner;leap 5
// path: main;wrapper;far_host;after 5
// path: main;wrapper;after 5
#include "known.h"

static jmp_buf landing;

LEAF(after);

NOINLINE void leap(void)
{
    longjmp(landing, 1);
}

/* gcc inlines no function that calls longjmp by name. */
static void (*volatile jump)(jmp_buf, int) = longjmp;

INLINED void inner(int directly)
{
    if (directly)
        jump(landing, 1);
    leap();
}

INLINED void outer(int directly)
{
    inner(directly);
}
INLINED void sibling(void)
{
    after();
}

NOINLINE void host(int directly)
{
    if (!setjmp(landing))
        outer(directly);
    sibling();
    after();
}

NOINLINE void passer(void)
{
    outer(0);
}

NOINLINE void far_host(void)
{
    if (!setjmp(landing))
        passer();
    after();
}

INLINED void wrapper(void)
{
    far_host();
    after();
}

int main(void)
{
    for (int i = 0; i < 20; i++)
        host(i % 2);
    for (int i = 0; i < 5; i++)
        wrapper();
    return 0;
}
