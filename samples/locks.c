/* Three workers share two locks. The waits view shows that they queue for stats_lock, because
 * account holds it across a sleep, and that config_lock costs nothing. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define WORKERS 3
#define JOBS 100
#define NOINLINE __attribute__((noinline))

static pthread_mutex_t config_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t stats_lock = PTHREAD_MUTEX_INITIALIZER;
static volatile unsigned rounds = 200000;
static unsigned total;

NOINLINE static unsigned crunch(void)
{
    unsigned hash = 0;

    pthread_mutex_lock(&config_lock);
    unsigned count = rounds;
    pthread_mutex_unlock(&config_lock);
    for (unsigned i = 0; i < count; i++)
        hash = hash * 31 + i;
    return hash;
}

/* Stands for a write to a slow disk. */
NOINLINE static void flush_stats(void)
{
    usleep(1000);
}

NOINLINE static void account(unsigned result)
{
    pthread_mutex_lock(&stats_lock);
    total += result;
    flush_stats();
    pthread_mutex_unlock(&stats_lock);
}

static void *worker(void *unused)
{
    for (int job = 0; job < JOBS; job++)
        account(crunch());
    return unused;
}

int main(void)
{
    pthread_t threads[WORKERS];

    for (int i = 0; i < WORKERS; i++)
        if (pthread_create(&threads[i], NULL, worker, NULL) != 0)
            return 1;
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
    printf("total %u\n", total);
    return 0;
}
