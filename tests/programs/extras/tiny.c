/* Scenes for the modes: small functions that are called very often. */
#include <unistd.h>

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

static KEPT void heavy(void)
{
    burn_ms(2);
}

/* The lengths repeat, so timing every Nth call would be far off. */
static KEPT void uneven(void)
{
    for (int i = 0; i < 1000000; i++)
        mix(3, i % 8 ? 100 : 800);
}

static KEPT void hot(void)
{
    uneven();
    for (int i = 0; i < 50; i++)
        heavy();
}

static KEPT void hooks_only(void)
{
    for (int i = 0; i < 40000000; i++)
        empty();
}

static KEPT void moody(int is_slow)
{
    if (is_slow)
        usleep(500);
}

/* Prints how long the slow calls took, in microseconds. */
static KEPT void turns_slow(void)
{
    long long start = 0;

    for (int i = 0; i < 200600; i++) {
        if (i == 200000)
            start = clock_us(CLOCK_MONOTONIC);
        moody(i >= 200000);
    }
    printf("%lld\n", clock_us(CLOCK_MONOTONIC) - start);
}

static KEPT void mostly_quick(int stalls)
{
    if (stalls)
        usleep(2000);
}

/* A stall stands for a pre-emption. A few of the 150 fall into timed calls. Prints their time, in
 * microseconds. */
static KEPT void stalls(void)
{
    long long stalled = 0;

    for (int i = 1; i <= 60000; i++) {
        long long start = i % 400 ? 0 : clock_us(CLOCK_MONOTONIC);
        mostly_quick(start != 0);
        stalled += start ? clock_us(CLOCK_MONOTONIC) - start : 0;
        for (int j = 0; j < 20; j++)
            mostly_quick(0);
    }
    printf("%lld\n", stalled);
}

PLAY(SCENE(stalls), SCENE(hot), SCENE(hooks_only), SCENE(turns_slow))
