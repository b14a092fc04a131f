/* calls.c on several threads at once. Usage: thread_calls THREADS ROUNDS. Prints the slowest
 * thread's time per call. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define NOINLINE __attribute__((noinline))
#define MAX_THREADS 16

static _Thread_local volatile unsigned long sink;
static unsigned long rounds;
static pthread_barrier_t ready;

static NOINLINE void leaf(unsigned long i)
{
    sink = i;
}

static NOINLINE void other_leaf(unsigned long i)
{
    sink = i + 1;
}

static NOINLINE void middle(unsigned long i)
{
    leaf(i);
    other_leaf(i);
    leaf(i);
}

static void *work(void *ns)
{
    struct timespec start, end;

    pthread_barrier_wait(&ready);
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (unsigned long i = 0; i < rounds; i++)
        middle(i);
    clock_gettime(CLOCK_MONOTONIC, &end);
    *(long *)ns = (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec;
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[MAX_THREADS];
    long ns[MAX_THREADS], slowest = 0;
    unsigned count = argc == 3 ? (unsigned)strtoul(argv[1], NULL, 10) : 0;

    if (count < 1 || count > MAX_THREADS)
        return 2;
    rounds = strtoul(argv[2], NULL, 10);
    pthread_barrier_init(&ready, NULL, count);
    for (unsigned i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, &ns[i]);
    for (unsigned i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        slowest = ns[i] > slowest ? ns[i] : slowest;
    }
    printf("%.2f ns/call\n", (double)slowest / (4.0 * (double)rounds));
    return 0;
}
