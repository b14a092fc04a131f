/* Switches without swapcontext: by getcontext and setcontext, and by _setjmp and _longjmp as QEMU
 * does. setcontext also serves as a longjmp within one stack. */
// flags: -U_FORTIFY_SOURCE
// path: main;drive;transfer 40
// path: main;drive;transfer;arrived 40
// path: main;drive;after 40
// edge: body step 40
// edge: step transfer 40
// edge: step after 38
// edge: transfer arrived 78
// edge: transfer transfer 0
// path: main;retry;abandon 5
// path: main;retry;after 1
#include "known.h"

struct place {
    ucontext_t context;
    jmp_buf buffer;
    int has_buffer;
};

static struct place home, tasks[2];
static int current;

LEAF(after);
LEAF(arrived);

NOINLINE void transfer(struct place *from, struct place *to)
{
    volatile int is_back = 0;

    if ((from->has_buffer = current))
        _setjmp(from->buffer);
    else
        getcontext(&from->context);
    if (!is_back++) {
        if (to->has_buffer)
            _longjmp(to->buffer, 1);
        setcontext(&to->context);
    }
    arrived();
}

NOINLINE void step(void)
{
    transfer(&tasks[current], &home);
    after();
}

NOINLINE void body(void)
{
    for (;;)
        step();
}

NOINLINE void drive(void)
{
    for (int i = 0; i < 40; i++) {
        transfer(&home, &tasks[current = i % 2]);
        after();
    }
}

NOINLINE void abandon(void)
{
    setcontext(&home.context);
}

NOINLINE void retry(void)
{
    static volatile int tries;

    getcontext(&home.context);
    if (tries++ < 5)
        abandon();
    after();
}

int main(void)
{
    static char low_stack[65536];
    char high_stack[65536];

    make_coroutine(&tasks[0].context, body, high_stack, sizeof high_stack, NULL);
    make_coroutine(&tasks[1].context, body, low_stack, sizeof low_stack, NULL);
    drive();
    retry();
    return 0;
}
