/* Two phases that are inlined in main and call the same functions. Time is burnt by the thread's
 * own clock, so that load moves no CPU figure. Tests find lines by the words in their comments. */
#include <time.h>
#include <unistd.h>

#define INLINED static inline __attribute__((always_inline))
#define CALLED static __attribute__((noinline))

static volatile unsigned long sink;

INLINED long cpu_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* clang-format off */
INLINED void burn(long ms)
{
    for (long end = cpu_ms() + ms; cpu_ms() < end;)
        for (int i = 0; i < 100000; i++) sink = sink + 1; /* the loop */
}
/* clang-format on */

CALLED void tick(void)
{
    sink = sink + 1;
}

CALLED void chew(long ms)
{
    burn(ms);
}

CALLED void grind(long ms)
{
    burn(ms + 1);
}

CALLED void work(long ms)
{
    if (ms < 100)
        chew(ms);
    else
        grind(ms);
    sink = 0;
}

INLINED void prepare(void)
{
    for (volatile int i = 0; i < 300; i++)
        tick();
    work(60);
}

INLINED void solve(void)
{
    for (volatile int i = 0; i < 700000; i++)
        tick();
    work(180);
    burn(120);
}

CALLED void lines(void)
{
    const char *brace = "}"; /* idle, with a } */

    chew(40);  /* short */
    chew(120); /* long */
    burn(80);  /* own */
    for (volatile int i = 0; i < 500000; i++)
        tick(); /* often */
    for (volatile int i = 0; i < 7; i++)
        tick();    /* seldom */
    usleep(30000); /* asleep */
    sink = (unsigned long)brace;
} /* the end */

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1) {
        lines();
    } else {
        prepare();
        solve();
    }
    return (int)(sink & 0);
}
