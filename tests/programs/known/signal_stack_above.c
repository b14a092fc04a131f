/* A handler's stack lies above the calls that it interrupts: first within main's frame, then past
 * the end of a thread's stack. In `light` the handler is count-only by the time it makes a call. */
// path: main;interrupted;on_signal;first 1
// path: main;jumper;on_signal;second 1
// path: main;jumper;afterwards 1
// path: body;interrupted_too;on_signal;third 1
// path: main;outer;with_region;on_signal;unended 1
// path: main;outer;with_region;later 1
// calls: on_signal 14
// flags: -I$ROOT/include
#include "known.h"

#include <kprf.h>

enum { SIZE = 256 * 1024 };

static void (*volatile errand)(void);
static _Alignas(4096) char stacks[2][SIZE];

LEAF(first);
LEAF(second);
LEAF(third);
LEAF(afterwards);
LEAF(later);

NOINLINE void on_signal(int number)
{
    if (number == SIGUSR2)
        kprf_region_begin("unended");
    else if (errand)
        errand();
    USE(number);
}

NOINLINE void interrupted(void)
{
    errand = first;
    USE(raise(SIGUSR1));
}

NOINLINE void interrupted_too(void)
{
    errand = third;
    USE(raise(SIGUSR1));
}

UNSEEN void raise_and_call_back(void)
{
    errand = second;
    raise(SIGUSR1);
    afterwards();
    USE(0);
}

NOINLINE void jumper(void)
{
    raise_and_call_back();
}

NOINLINE void with_region(void)
{
    raise(SIGUSR2);
    later();
    USE(0);
}

NOINLINE void outer(void)
{
    with_region();
    USE(0);
}

NOINLINE void *body(void *argument)
{
    use_signal_stack(stacks[1], SIZE);
    interrupted_too();
    return argument;
}

int main(void)
{
    char signal_stack[SIZE];
    pthread_attr_t attributes;
    pthread_t thread;

    use_signal_stack(signal_stack, SIZE);
    handle(SIGUSR1, on_signal, SA_ONSTACK);
    handle(SIGUSR2, on_signal, SA_ONSTACK);
    for (int i = 0; i < 10; i++)
        raise(SIGUSR1);
    interrupted();
    jumper();
    outer();
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stacks[0], SIZE);
    return pthread_create(&thread, &attributes, body, NULL) || pthread_join(thread, NULL);
}
