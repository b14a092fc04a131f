/* A thread is cancelled while it sleeps and its handler makes first calls. glibc cancels it at once
 * there, and its result must say so. */
// stdout: 300 were cancelled
// calls: main 1
// calls: doze 300
#include "known.h"

#include <semaphore.h>

static sem_t is_ready;

NOINLINE void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    USE(depth);
}

static volatile int is_in_handler;

UNSEEN void on_signal(int number)
{
    is_in_handler = number;
    descend(60);
}

NOINLINE void *doze(void *unused)
{
    sem_post(&is_ready);
    for (;;)
        pause();
    return unused;
}

int main(void)
{
    int cancelled = 0;

    handle(SIGUSR1, on_signal, 0);
    sem_init(&is_ready, 0, 0);
    for (int i = 0; i < 300; i++) {
        pthread_t thread;
        void *result = NULL;

        is_in_handler = 0;
        pthread_create(&thread, NULL, doze, NULL);
        sem_wait(&is_ready);
        usleep(100);
        pthread_kill(thread, SIGUSR1);
        while (!is_in_handler)
            sched_yield();
        for (volatile int wait = 0; wait < i * 100; wait++)
            continue;
        pthread_cancel(thread);
        pthread_join(thread, &result);
        cancelled += result == PTHREAD_CANCELED;
    }
    printf("%d were cancelled\n", cancelled);
    return 0;
}
