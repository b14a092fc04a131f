/* Threads leave by pthread_exit and by both kinds of cancellation, with clean-up handlers. The
 * main thread leaves first. */
// path: worker;guarded;doomed 30
// path: worker;guarded;clean_inner;after 30
// path: worker;clean_outer;after 30
// path: overseer;after 1
// calls: after 61
#include "known.h"

#include <semaphore.h>

enum { EXITS, IS_CANCELLED, IS_CANCELLED_AT_ONCE, WAYS };

static sem_t ready;

LEAF(after);
LEAF(tiny);

NOINLINE void clean_inner(void *unused)
{
    USE(unused);
    after();
}

NOINLINE void clean_outer(void *unused)
{
    after();
    USE(unused);
}

NOINLINE void doomed(long way)
{
    sem_post(&ready);
    if (way == EXITS)
        pthread_exit(NULL);
    if (way == IS_CANCELLED)
        for (;;)
            pause();
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    for (;;)
        tiny();
}

NOINLINE void guarded(long way)
{
    pthread_cleanup_push(clean_inner, NULL);
    doomed(way);
    pthread_cleanup_pop(0);
}

NOINLINE void *worker(void *way)
{
    pthread_cleanup_push(clean_outer, NULL);
    guarded((long)way);
    pthread_cleanup_pop(0);
    return NULL;
}

NOINLINE void *overseer(void *unused)
{
    for (long i = 0; i < 10L * WAYS; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, worker, (void *)(i % WAYS));
        sem_wait(&ready);
        usleep(200);
        if (i % WAYS != EXITS)
            pthread_cancel(thread);
        pthread_join(thread, NULL);
    }
    after();
    return unused;
}

int main(void)
{
    pthread_t thread;

    sem_init(&ready, 0, 0);
    pthread_create(&thread, NULL, overseer, NULL);
    pthread_exit(NULL);
}
