/* A static, position-independent program with a resolver, a jump, a coroutine, a signal, a
 * thread and a fork. */
// flags: -static-pie -fPIE
// calls: resolve 1
// path: main;everything;chosen_one 1
// path: main;everything;leap 1
// path: main;everything;on_signal 1
// path: main;everything;after 2
// path: worker;after 1
// edge: body after 2
#include "known.h"

static jmp_buf landing;
static ucontext_t home, away;

LEAF(after);

static NOINLINE void chosen_one(void)
{
    USE(1);
}
__attribute__((used)) static void (*resolve(void))(void)
{
    /* Newer compilers never call a resolver that only returns a constant. */
    USE(0);
    return chosen_one;
}
void chosen(void) __attribute__((ifunc("resolve")));

NOINLINE void leap(void)
{
    longjmp(landing, 1);
}
NOINLINE void on_signal(int number)
{
    USE(number);
}

NOINLINE void body(void)
{
    after();
    swapcontext(&away, &home);
    after();
}

NOINLINE void *worker(void *unused)
{
    after();
    return unused;
}

NOINLINE void everything(void)
{
    static char stack[65536];

    chosen();
    if (!setjmp(landing))
        leap();
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    make_coroutine(&away, body, stack, sizeof stack, &home);
    swapcontext(&home, &away);
    swapcontext(&home, &away);
    run_thread(worker, NULL);
    pid_t child = fork();
    after();
    if (child)
        await_success(child);
}

int main(void)
{
    everything();
    return 0;
}
