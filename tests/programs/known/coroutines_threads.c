/* Coroutines move between threads that run at once, and outlive the threads that began them. */
// calls: task 8
// edge: task step 1600
// edge: step yield 1600
// edge: step resumed 1592
// path: worker;resume 1600
// path: worker;after 1600
#include "known.h"

enum { TASKS = 8, THREADS = 4 };

static struct task {
    ucontext_t context, *caller;
    pthread_mutex_t lock;
    char stack[65536];
} tasks[TASKS];

static __thread struct task *starting;

LEAF(resumed);
LEAF(after);

NOINLINE void yield(struct task *own)
{
    swapcontext(&own->context, own->caller);
}

NOINLINE void step(struct task *own)
{
    yield(own);
    resumed();
}

NOINLINE void task(void)
{
    for (struct task *own = starting;;)
        step(own);
}

NOINLINE void resume(struct task *next)
{
    ucontext_t here;

    pthread_mutex_lock(&next->lock);
    next->caller = &here;
    starting = next;
    swapcontext(&here, &next->context);
    pthread_mutex_unlock(&next->lock);
}

NOINLINE void *worker(void *unused)
{
    for (int i = 0; i < 10 * TASKS; i++) {
        resume(&tasks[i % TASKS]);
        after();
    }
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];

    for (int i = 0; i < TASKS; i++)
        make_coroutine(&tasks[i].context, task, tasks[i].stack, sizeof tasks[i].stack, NULL);
    for (int round = 0; round < 5; round++) {
        for (int i = 0; i < THREADS; i++)
            pthread_create(&threads[i], NULL, worker, NULL);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    }
    return 0;
}
