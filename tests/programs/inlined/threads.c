/* Two threads in one function, each mostly in another of its inlined parts. One also sleeps there,
 * so that their samples stand for different amounts of time. */
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#define INLINED static inline __attribute__((always_inline))

static volatile unsigned long sink;

INLINED long cpu_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

INLINED void add(long ms)
{
    for (long end = cpu_ms() + ms; cpu_ms() < end;)
        for (int i = 0; i < 100000; i++)
            sink = sink + 1;
}

INLINED void multiply(long ms)
{
    for (long end = cpu_ms() + ms; cpu_ms() < end;)
        for (int i = 0; i < 100000; i++)
            sink = sink * 3;
}

static void *work(void *name)
{
    int is_adder = *(const char *)name == 'a';

    pthread_setname_np(pthread_self(), name);
    add(is_adder ? 60 : 20);
    multiply(is_adder ? 20 : 60);
    usleep(is_adder ? 20000 : 0);
    return NULL;
}

int main(void)
{
    pthread_t adder, multiplier;

    pthread_create(&adder, NULL, work, "adder");
    pthread_create(&multiplier, NULL, work, "multiplier");
    return pthread_join(adder, NULL) || pthread_join(multiplier, NULL);
}
