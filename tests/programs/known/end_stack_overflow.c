/* Endless recursion overflows a thread's stack, most likely within a hook. A handler on an
 * alternate stack recovers from that, and a bad pointer later ends the program. */
// exit: signal 11
// edge: on_fault leap 3
// path: worker;attempt;after 3
// path: main;crash 1
#include "known.h"

static sigjmp_buf landing;
static volatile int goes_on = 1;

LEAF(after);

NOINLINE void leap(void)
{
    siglongjmp(landing, 1);
}

NOINLINE void on_fault(int number)
{
    USE(number);
    leap();
}

NOINLINE void endless(void)
{
    if (goes_on)
        endless();
    USE(0);
}

NOINLINE void attempt(void)
{
    if (!sigsetjmp(landing, 1))
        endless();
    after();
}

NOINLINE void *worker(void *unused)
{
    static char signal_stack[65536];

    use_signal_stack(signal_stack, sizeof signal_stack);
    for (int i = 0; i < 3; i++)
        attempt();
    return unused;
}

NOINLINE void crash(volatile int *nowhere)
{
    *nowhere = 1;
}

int main(void)
{
    pthread_attr_t small;
    pthread_t thread;

    handle(SIGSEGV, on_fault, SA_ONSTACK);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, (size_t)128 * 1024);
    pthread_create(&thread, &small, worker, NULL);
    pthread_join(thread, NULL);
    handle(SIGSEGV, SIG_DFL, 0);
    crash((int *)8);
    return 0;
}
