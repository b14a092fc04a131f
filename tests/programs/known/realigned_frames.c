/* A frame that is aligned to more than the stack has another size on each call. */
// path: main;shifted;aligned;after 128
// path: main;shifted;aligned;both;after 128
// path: main;shifted;aligned;both;aligned;after 128
// path: main;shifted;after 128
// calls: after 512
#include "known.h"

/* The builtin ones pass every wrapper by. */
#if defined __clang__ && defined __aarch64__
static jmp_buf landing;
#define __builtin_setjmp setjmp
#define __builtin_longjmp longjmp
#else
static void *landing[5];
#endif

LEAF(after);

void aligned(int size, int depth);

NOINLINE void both(int size, int a, int b, int c, int d, int e, int f, int g, int on_stack)
{
    _Alignas(128) char fixed[128];
    char varying[size];

    USE(fixed);
    USE(varying);
    USE(a + b + c + d + e + f + g + on_stack);
    after();
    aligned(size, 0);
}

NOINLINE void aligned(int size, int depth)
{
    _Alignas(1024) char block[64];

    USE(block);
    after();
    if (depth)
        both(size, 1, 2, 3, 4, 5, 6, 7, 8);
    else if (size % 3 == 0)
        __builtin_longjmp(landing, 1);
}

UNSEEN void protect(int size)
{
    if (!__builtin_setjmp(landing))
        aligned(size, 1);
    USE(0);
}

NOINLINE void shifted(int size)
{
    char shift[size];

    USE(shift);
    protect(size);
    after();
}

int main(void)
{
    for (int i = 1; i <= 128; i++)
        shifted(16 * i);
    return 0;
}
