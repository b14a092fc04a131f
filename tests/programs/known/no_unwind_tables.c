/* Code that cannot be unwound, with jumps, callbacks, signals, threads and a coroutine. */
// flags: -fno-asynchronous-unwind-tables -fno-unwind-tables
// path: main;attempt;descend;descend;descend 20
// path: main;attempt;wide;after 20
// path: main;sorter;compare 20
// path: main;signaller;on_signal;after 40
// path: main;resumer;after 20
// path: worker;attempt;wide;after 1
// edge: generator after 20
#include "known.h"

static jmp_buf landing;
static ucontext_t home, away;

LEAF(after);

NOINLINE void descend(int depth)
{
    if (!depth)
        longjmp(landing, 1);
    descend(depth - 1);
    USE(0);
}

NOINLINE void wide(void)
{
    char block[20000];

    USE(block);
    after();
}

NOINLINE void attempt(void)
{
    if (!setjmp(landing))
        descend(2);
    wide();
}

NOINLINE int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

NOINLINE void sorter(void)
{
    int pair[2] = {2, 1};

    qsort(pair, 2, sizeof *pair, compare);
}

NOINLINE void on_signal(int number)
{
    USE(number);
    after();
}

NOINLINE void signaller(void)
{
    raise(SIGUSR1);
    raise(SIGUSR2);
}

NOINLINE void generator(void)
{
    for (;;) {
        after();
        swapcontext(&away, &home);
    }
}

NOINLINE void resumer(void)
{
    swapcontext(&home, &away);
    after();
}

NOINLINE void *worker(void *unused)
{
    attempt();
    return unused;
}

int main(void)
{
    static char signal_stack[65536], coroutine_stack[65536];

    use_signal_stack(signal_stack, sizeof signal_stack);
    handle(SIGUSR1, on_signal, 0);
    handle(SIGUSR2, on_signal, SA_ONSTACK);
    make_coroutine(&away, generator, coroutine_stack, sizeof coroutine_stack, NULL);
    for (int i = 0; i < 20; i++) {
        attempt();
        sorter();
        signaller();
        resumer();
    }
    run_thread(worker, NULL);
    return 0;
}
