/* Rethrows, a throw that is caught within a destructor during unwinding, a throw through libc,
 * and a catch half way down a recursion. */
// path: main;rethrower;guarded;thrower 10
// path: main;rethrower;guarded;tidy 10
// path: main;rethrower;guarded;tidy;thrower 10
// path: main;rethrower;guarded;tidy;after 10
// path: main;rethrower;after 10
// path: main;sorter;compare;thrower 10
// path: main;sorter;after 10
// path: main;nest;nest;nest;nest;thrower 10
// path: main;nest;nest;after 10
// path: main;after 10
#include "known.h"

extern "C" {
LEAF(after);

NOINLINE void thrower(void)
{
    throw 1;
}

NOINLINE void tidy(int *)
{
    try {
        thrower();
    } catch (int) {
        after();
    }
}

NOINLINE void guarded(void)
{
    __attribute__((cleanup(tidy))) int guard = 0;

    USE(&guard);
    thrower();
}

NOINLINE void rethrower(void)
{
    try {
        guarded();
    } catch (...) {
        after();
        throw;
    }
}

NOINLINE int compare(const void *, const void *)
{
    thrower();
    return 0;
}

NOINLINE void sorter(void)
{
    int pair[2] = {2, 1};

    try {
        qsort(pair, 2, sizeof *pair, compare);
    } catch (int) {
        after();
    }
}

NOINLINE void nest(int depth)
{
    try {
        depth == 3 ? thrower() : nest(depth + 1);
    } catch (int) {
        if (depth != 1)
            throw;
        after();
    }
}
}

int main()
{
    for (int i = 0; i < 10; i++) {
        try {
            rethrower();
        } catch (int) {
            after();
        }
        sorter();
        nest(0);
    }
}
