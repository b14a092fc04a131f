/* Many threads that each call all of 20,000 small functions, or with -DFEW of 1,000. The main
 * thread calls them first, until `light` only counts them. Usage: crowd THREADS */
#include <pthread.h>
#include <stdlib.h>

#define WARMING_CALLS 1000

/* clang-format off */
#define TEN(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7) F(n##8) F(n##9)
#define HUNDRED(F, n) TEN(F, n##0) TEN(F, n##1) TEN(F, n##2) TEN(F, n##3) TEN(F, n##4) \
    TEN(F, n##5) TEN(F, n##6) TEN(F, n##7) TEN(F, n##8) TEN(F, n##9)
#define THOUSAND(F, n) HUNDRED(F, n##0) HUNDRED(F, n##1) HUNDRED(F, n##2) HUNDRED(F, n##3) \
    HUNDRED(F, n##4) HUNDRED(F, n##5) HUNDRED(F, n##6) HUNDRED(F, n##7) HUNDRED(F, n##8) \
    HUNDRED(F, n##9)
#define TEN_THOUSAND(F, n) THOUSAND(F, n##0) THOUSAND(F, n##1) THOUSAND(F, n##2) THOUSAND(F, n##3) \
    THOUSAND(F, n##4) THOUSAND(F, n##5) THOUSAND(F, n##6) THOUSAND(F, n##7) THOUSAND(F, n##8) \
    THOUSAND(F, n##9)
#ifdef FEW
#define ALL(F) THOUSAND(F, 1)
#else
#define ALL(F) TEN_THOUSAND(F, 1) TEN_THOUSAND(F, 2)
#endif

#define DEFINE(n) static void step_##n(void) { sink = n; }
#define LIST(n) step_##n,

static volatile int sink;
ALL(DEFINE)
static void (*const steps[])(void) = {ALL(LIST) NULL};
/* clang-format on */

static __attribute__((noinline)) void call_all(int times)
{
    for (void (*const *step)(void) = steps; *step; step++)
        for (int i = 0; i < times; i++)
            (*step)();
}

static void *work(void *unused)
{
    call_all(1);
    return unused;
}

int main(int argc, char **argv)
{
    call_all(WARMING_CALLS);
    for (long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1; count > 0; count--) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, work, NULL) != 0 || pthread_join(thread, NULL) != 0)
            return 1;
    }
}
