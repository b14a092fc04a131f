/* SIGTERM ends the program while a second thread is in a call. */
// exit: signal 15
// path: main;serve;tiny 1000
// path: worker;tiny 500
// path: worker;linger 1
#include "known.h"

static pthread_barrier_t both;

LEAF(tiny);

NOINLINE void linger(void)
{
    pthread_barrier_wait(&both);
    for (;;)
        pause();
}

NOINLINE void *worker(void *unused)
{
    for (int i = 0; i < 500; i++)
        tiny();
    linger();
    return unused;
}

NOINLINE void serve(void)
{
    for (int i = 0; i < 1000; i++)
        tiny();
    pthread_barrier_wait(&both);
    kill(getpid(), SIGTERM);
    pause();
}

int main(void)
{
    pthread_t thread;

    pthread_barrier_init(&both, NULL, 2);
    pthread_create(&thread, NULL, worker, NULL);
    serve();
    return 0;
}
