/* Exceptions pass through inlined frames. Where one is caught in an inlined frame, or thrown from
 * one in the catcher's own machine frame, only what follows the host is fixed. */
// inlined: yes
// path: main;host;outer;inner;thrower 10
// path: main;host;after 10
// path: main;far_host;passer;outer;inner;thrower 10
// path: main;far_host;sibling;after 10
// path: main;doubtful_host;catcher;outer;inner;thrower 10
// path: main;near_host;near_thrower 10
// path: main;after 20
// calls: recover 20
#include "known.h"

/* clang mangles the names of static functions. */
#undef INLINED
#define INLINED inline __attribute__((always_inline))

extern "C" {
LEAF(after);
LEAF(recover);

NOINLINE void thrower(void)
{
    throw 1;
}
INLINED void inner(void)
{
    thrower();
}
INLINED void outer(void)
{
    inner();
}
INLINED void sibling(void)
{
    after();
}
INLINED void near_thrower(void)
{
    throw 2;
}
NOINLINE void passer(void)
{
    outer();
}

NOINLINE void host(void)
{
    try {
        outer();
    } catch (int) {
        after();
    }
}

NOINLINE void far_host(void)
{
    try {
        passer();
    } catch (int) {
    }
    sibling();
}

INLINED void catcher(void)
{
    try {
        outer();
    } catch (int) {
        recover();
    }
}

NOINLINE void doubtful_host(void)
{
    catcher();
}

NOINLINE void near_host(void)
{
    try {
        near_thrower();
    } catch (int) {
        recover();
    }
}
}

int main()
{
    for (int i = 0; i < 10; i++) {
        host();
        far_host();
        doubtful_host();
        after();
        near_host();
        after();
    }
}
