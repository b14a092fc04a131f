/* The program spends most of its time in the hooks, and a handler keeps jumping out of whatever
 * it interrupted: first from the thread's stack, and then from an alternate one. */
// calls: on_alarm 1000
// edge: on_alarm leap 1000
// path: main;attempt 1000
// path: main;attempt;spin 1000
// path: main;attempt;landed 1000
// path: main;finish;landed 1
#include "known.h"

static sigjmp_buf landing;

LEAF(tiny);
LEAF(landed);

NOINLINE void leap(void)
{
    siglongjmp(landing, 1);
}

NOINLINE void on_alarm(int number)
{
    USE(number);
    leap();
}

NOINLINE void spin(int microseconds)
{
    const struct itimerval once = {{0, 0}, {0, microseconds}};

    setitimer(ITIMER_REAL, &once, NULL);
    for (;;)
        tiny();
}

NOINLINE void attempt(int microseconds)
{
    if (!sigsetjmp(landing, 1))
        spin(microseconds);
    landed();
}

NOINLINE void finish(void)
{
    landed();
}

int main(void)
{
    char signal_stack[65536];

    use_signal_stack(signal_stack, sizeof signal_stack);
    for (int i = 0; i < 1000; i++) {
        handle(SIGALRM, on_alarm, i < 500 ? 0 : SA_ONSTACK);
        attempt(1 + i % 40);
    }
    finish();
    return 0;
}
