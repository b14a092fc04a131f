/* Two versions, by IS_NEW. `noisy` changes most, but by chance; `slower` changes for real. One
 * function is added, one removed, and libc's code is only sampled. Usage: page_changed RUN */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifndef IS_NEW
#define IS_NEW 0
#endif
#define NOINLINE __attribute__((noinline))

static char block[1 << 20];
static void *(*volatile fill)(void *, int, size_t) = memset;

static inline __attribute__((always_inline)) void work(long ms)
{
    for (clock_t end = clock() + ms * CLOCKS_PER_SEC / 1000; clock() < end;)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}

NOINLINE void noisy(long run)
{
    work((IS_NEW ? 40 : 10) * run);
}

NOINLINE void slower(void)
{
    work(IS_NEW ? 22 : 2);
}

NOINLINE void added(void)
{
    work(0);
}

NOINLINE void removed(void)
{
    work(0);
}

int main(int count, char **words)
{
    noisy(count > 1 ? atol(words[1]) : 0);
    slower();
    (IS_NEW ? added : removed)();
    for (clock_t end = clock() + CLOCKS_PER_SEC / 100; clock() < end;)
        fill(block, 0, sizeof block);
    return 0;
}
