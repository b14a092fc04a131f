/* Pretends to serve requests, and keeps statistics of them. Usage: statistics [REQUESTS]. Watch
 * it with `kprf-report top --pid N`. */
#include <kprf.h>
#include <stdlib.h>
#include <time.h>

#define NOINLINE __attribute__((noinline))

static NOINLINE void wait_for_client(void)
{
    nanosleep(&(struct timespec){0, 500000}, NULL);
}

static NOINLINE void work(long steps)
{
    for (volatile long step = 0; step < steps; step++)
        continue;
}

static NOINLINE void handle(void)
{
    {
        KPRF_REGION("parse");
        work(20000);
    }
    KPRF_REGION("render");
    work(100000);
}

int main(int argc, char **argv)
{
    long total = argc > 1 ? strtol(argv[1], NULL, 10) : 60000;
    kprf_stat *requests = kprf_stat_open("requests", KPRF_COUNTER);
    kprf_stat *queue = kprf_stat_open("queue", KPRF_GAUGE);

    kprf_thread_name("server");
    for (long done = 1; done <= total; done++) {
        wait_for_client();
        handle();
        kprf_stat_add(requests, 1);
        kprf_stat_set(queue, total - done);
    }
    return 0;
}
