/* Compiled twice, with and without -DSECOND, so that two static functions share a name.
 * With the argument "wait" it ends by waiting to be killed; with "fill" it is busy in libc. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void second(void);

static __attribute__((noinline)) void twin(void)
{
    __asm__ volatile("");
}

#ifdef SECOND
void second(void)
{
    twin();
    twin();
}
#else
static __attribute__((noinline)) void wait_for_ever(void)
{
    puts("ready");
    fflush(stdout);
    for (;;)
        pause();
}

static __attribute__((noinline)) void fill(void)
{
    static char block[1 << 22];

    while (clock() < CLOCKS_PER_SEC / 5) {
        memset(block, 1, sizeof block);
        __asm__ volatile("" : : "r"(block) : "memory");
    }
}

int main(int argc, char **argv)
{
    const char *wish = argc > 1 ? argv[1] : "";

    twin();
    second();
    if (strcmp(wish, "wait") == 0)
        wait_for_ever();
    if (strcmp(wish, "fill") == 0)
        fill();
    return atoi(wish); /* clang instruments this inline function of libc */
}
#endif
