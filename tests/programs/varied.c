/* A little of everything that a report can show: CPU time, waiting, allocations, page faults,
 * mutual recursion, and a thread whose outermost function is recursive.
 * Usage: varied [CRUNCH_MS [WAIT_MS]]. Makes 1,031 calls, 1,000 of them from loop to leaf. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile long sink;
static void *volatile kept;

void pong(int depth);

NOINLINE void leaf(void)
{
    sink++;
}

NOINLINE void loop(void)
{
    for (int i = 0; i < 1000; i++)
        leaf();
}

NOINLINE void ping(int depth)
{
    leaf();
    pong(depth);
}

NOINLINE void pong(int depth)
{
    usleep(500);
    if (depth > 1)
        ping(depth - 1);
}

NOINLINE void crunch(int ms)
{
    for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
        for (int i = 0; i < 200000; i++)
            sink += i;
}

NOINLINE void wait_for(int ms)
{
    usleep((useconds_t)ms * 1000);
}

NOINLINE void gather(void)
{
    for (int i = 0; i < 100; i++)
        kept = memset(malloc(4000), 1, 4000);
}

NOINLINE void *descend(void *depth)
{
    usleep(500);
    return depth ? descend((void *)((uintptr_t)depth - 1)) : NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    loop();
    ping(7);
    crunch(argc > 1 ? atoi(argv[1]) : 100);
    wait_for(argc > 2 ? atoi(argv[2]) : 10);
    gather();
    return pthread_create(&thread, NULL, descend, (void *)4) || pthread_join(thread, NULL);
}
