/* Destructors of thread_local objects, and of TSD in all four rounds. In half of the threads
 * they make the first instrumented calls. */
// path: worker;after 50
// path: local_ends;after 100
// path: value_ends;after 400
// calls: after 550
#include "known.h"

static pthread_key_t key;

extern "C" {
LEAF(after);

NOINLINE void local_ends(void)
{
    after();
}

NOINLINE void value_ends(void *rounds)
{
    after();
    pthread_setspecific(key, (void *)((long)rounds - 1));
}

NOINLINE void worker(long leaves_early)
{
    after();
    if (leaves_early)
        pthread_exit(NULL);
}
}

struct Local {
    int value;
    __attribute__((no_instrument_function)) ~Local()
    {
        local_ends();
    }
};

UNSEEN void *start(void *number)
{
    thread_local Local local;

    USE(&local);
    pthread_setspecific(key, (void *)4);
    if ((long)number % 2)
        worker((long)number % 4 == 1);
    return NULL;
}

int main()
{
    pthread_key_create(&key, value_ends);
    for (long i = 0; i < 100; i++)
        run_thread(start, (void *)i);
}
