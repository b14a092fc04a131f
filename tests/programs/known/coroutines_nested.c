/* Each coroutine runs the next on a stack that lies within its own, and the first lies within
 * main's. The innermost jumps, and takes a signal. */
// calls: level 3
// edge: level drive 2
// edge: drive after 15
// edge: level innermost 5
// edge: innermost leap 5
// edge: innermost on_signal 5
// edge: innermost after 5
// path: main;drive;after 5
// path: main;after 1
#include "known.h"

enum { LEVELS = 3 };

static ucontext_t contexts[LEVELS + 1];
static jmp_buf landing;
static int created;

LEAF(after);

void level(void);

NOINLINE void leap(void)
{
    longjmp(landing, 1);
}
NOINLINE void on_signal(int number)
{
    USE(number);
}

NOINLINE void innermost(void)
{
    if (!setjmp(landing))
        leap();
    raise(SIGUSR1);
    after();
}

NOINLINE void drive(int own)
{
    char stack[(LEVELS - own) * 65536];

    make_coroutine(&contexts[own + 1], level, stack, sizeof stack, &contexts[own]);
    for (int i = 0; i < 5; i++) {
        swapcontext(&contexts[own], &contexts[own + 1]);
        after();
        if (own)
            swapcontext(&contexts[own], &contexts[own - 1]);
    }
    swapcontext(&contexts[own], &contexts[own + 1]);
}

NOINLINE void level(void)
{
    int own = ++created;

    if (own < LEVELS)
        drive(own);
    for (int i = 0; own == LEVELS && i < 5; i++) {
        innermost();
        swapcontext(&contexts[own], &contexts[own - 1]);
    }
}

int main(void)
{
    handle(SIGUSR1, on_signal, 0);
    drive(0);
    after();
    return 0;
}
