/* With a table of generated functions: makes some hot, and then has many threads run a few. */
#include <pthread.h>
#include <stdlib.h>

enum { HOT_FUNCTIONS = 2000, WARMING_CALLS = 4000, THREADS = 2000, FUNCTIONS_PER_THREAD = 20 };

extern void (*const steps[])(void);

static pthread_barrier_t all_alive;

static __attribute__((noinline)) void call_some(size_t first, size_t count, int times)
{
    for (size_t i = first; i < first + count; i++)
        for (int call = 0; call < times; call++)
            steps[i % HOT_FUNCTIONS]();
}

static void *work(void *number)
{
    call_some((size_t)number, FUNCTIONS_PER_THREAD, 100);
    pthread_barrier_wait(&all_alive);
    return NULL;
}

int main(void)
{
    static pthread_t threads[THREADS];

    call_some(0, HOT_FUNCTIONS, WARMING_CALLS);
    pthread_barrier_init(&all_alive, NULL, THREADS);
    for (size_t i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, work, (void *)i) != 0)
            return EXIT_FAILURE;
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}
