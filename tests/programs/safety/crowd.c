/* 12 threads, all alive at once, call each of 1,000 functions twice. */
#include <pthread.h>

#define THREADS 12
#define FIVE(each, name, a, b, c, d, e) \
    each(name##a) each(name##b) each(name##c) each(name##d) each(name##e)
#define TEN(each, name) FIVE(each, name, 0, 1, 2, 3, 4) FIVE(each, name, 5, 6, 7, 8, 9)
#define FIFTY(each, name, a, b, c, d, e) \
    TEN(each, name##a) TEN(each, name##b) TEN(each, name##c) TEN(each, name##d) TEN(each, name##e)
#define HUNDRED(each, name) FIFTY(each, name, 0, 1, 2, 3, 4) FIFTY(each, name, 5, 6, 7, 8, 9)
#define MANY(each, a, b, c, d, e) \
    HUNDRED(each, a) HUNDRED(each, b) HUNDRED(each, c) HUNDRED(each, d) HUNDRED(each, e)
#define ALL(each) MANY(each, f0, f1, f2, f3, f4) MANY(each, f5, f6, f7, f8, f9)
#define DEFINE(name)       \
    static void name(void) \
    {                      \
    }
#define CALL(name) name();

ALL(DEFINE)

static pthread_barrier_t all_done;

static void *call_all(void *unused) /* NOLINT(readability-function-size) */
{
    for (int i = 0; i < 2; i++) {
        ALL(CALL)
    }
    pthread_barrier_wait(&all_done);
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];

    pthread_barrier_init(&all_done, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, call_all, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
