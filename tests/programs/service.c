/* A small server: one thread has ended, one waits, and the main one serves.
 * With an argument N it serves N requests and ends. Without, it writes its pid to the file
 * `ready`, and serves until that file is gone. */
#include <kprf.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LONGEST_LIFE_S 200

static sem_t started, released;
static kprf_stat *requests, *both_halves;
static void *volatile kept;

static void parse(void)
{
    for (volatile int i = 0; i < 200; i++)
        continue;
}

static void rest(void)
{
    usleep(2000);
}

static void serve(void)
{
    static uint32_t flip;

    for (int i = 0; i < 10; i++)
        parse();
    free(kept);
    kept = malloc(1000);
    kprf_stat_add(requests, 1);
    kprf_stat_set(both_halves, (flip ^= 1) ? 0x100000001 : 0x200000002);
    rest();
}

static void wait_for_work(int depth)
{
    if (depth > 1) {
        wait_for_work(depth - 1);
        return;
    }
    sem_post(&started);
    while (sem_wait(&released) != 0)
        continue;
}

static void *waiter(void *unused)
{
    kprf_thread_name("waiter");
    wait_for_work(3);
    return unused;
}

static void *loader(void *unused)
{
    KPRF_REGION("start-up");
    kprf_thread_name("loader");
    for (volatile int i = 0; i < 20000000; i++)
        continue;
    parse();
    return unused;
}

static void open_statistics(void)
{
    requests = kprf_stat_open("requests", KPRF_COUNTER);
    both_halves = kprf_stat_open("both halves", KPRF_GAUGE);
    kprf_stat_set(kprf_stat_open("queue.depth", KPRF_GAUGE), -7);
    kprf_stat_set(kprf_stat_open("queue-depth", KPRF_GAUGE), 9);
    kprf_stat_set(kprf_stat_open("cache", KPRF_BYTES), 3 << 20);
    kprf_stat_set(kprf_stat_open("busy", KPRF_NANOSECONDS), 1500000000);
    kprf_stat_set(kprf_stat_open("odd\n\"\\\033[31m", KPRF_GAUGE), 1);
}

static void serve_while_ready(void)
{
    FILE *file = fopen("ready.new", "w");

    alarm(LONGEST_LIFE_S);
    if (!file || fprintf(file, "%d", getpid()) < 0 || fclose(file) != 0 ||
        rename("ready.new", "ready") != 0)
        abort();
    while (access("ready", F_OK) == 0)
        serve();
}

int main(int argc, char **argv)
{
    pthread_t thread;

    sem_init(&started, 0, 0);
    sem_init(&released, 0, 0);
    open_statistics();
    pthread_create(&thread, NULL, loader, NULL);
    pthread_join(thread, NULL);
    pthread_create(&thread, NULL, waiter, NULL);
    while (sem_wait(&started) != 0)
        continue;
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 1; left > 0; left--)
        serve();
    if (argc == 1)
        serve_while_ready();
    sem_post(&released);
    return pthread_join(thread, NULL);
}
