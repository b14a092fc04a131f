/* A resolver runs while the program is being relocated, before libc is ready. */
// flags: -Wl,-z,now
// stdout: 42
// calls: resolve 1
// edge: resolve prefers_fast 1
// path: main;fast 1
// calls: slow 0
#include "known.h"

static NOINLINE int fast(void)
{
    return 42;
}
static NOINLINE int slow(void)
{
    return 41;
}
static NOINLINE int prefers_fast(void)
{
    USE(0);
    return 1;
}

__attribute__((used)) static int (*resolve(void))(void)
{
    return prefers_fast() ? fast : slow;
}

int chosen(void) __attribute__((ifunc("resolve")));

int main(void)
{
    printf("%d\n", chosen());
    return 0;
}
