/* Scenes for the modes: small functions that are called very often. */
#include "scenes.h"

static KEPT unsigned long long mix(unsigned long long value, int rounds)
{
    while (rounds-- > 0)
        __asm__ volatile("" : "=r"(value) : "0"(value * value + 1));
    return value;
}

static KEPT void empty(void)
{
    __asm__ volatile("");
}

static KEPT void heavy(long long us)
{
    long long end = clock_us(CLOCK_THREAD_CPUTIME_ID) + us;

    while (clock_us(CLOCK_THREAD_CPUTIME_ID) < end)
        for (volatile int i = 0; i < 1000; i++)
            continue;
}

static KEPT void uneven(void)
{
    for (int i = 0; i < 1000000; i++)
        mix(3, i % 8 ? 100 : 800);
}

static KEPT void hot(void)
{
    long long start = clock_us(CLOCK_THREAD_CPUTIME_ID);

    uneven();
    long long taken = clock_us(CLOCK_THREAD_CPUTIME_ID) - start;
    for (int i = 0; i < 50; i++)
        heavy(taken / 50);
}

static KEPT void hooks_only(void)
{
    for (int i = 0; i < 40000000; i++)
        empty();
}

PLAY(SCENE(hot), SCENE(hooks_only))
