/* An uninstrumented library catches a jump and then calls back, from the same call site and
 * from further down the stack than the frames that died. */
// path: main;client;failing;leap 40
// path: main;client;recovering 40
// path: main;client;recovering;after 40
// path: main;client;after 20
// edge: leap recovering 0
// edge: failing failing 0
#include "known.h"

static jmp_buf landing;

LEAF(after);

NOINLINE void leap(void)
{
    longjmp(landing, 1);
}

NOINLINE void failing(void)
{
    leap();
    after();
}

NOINLINE void recovering(void)
{
    after();
}

UNSEEN void call_from_afar(void (*callback)(void))
{
    char untouched[8000];

    USE(untouched);
    callback();
    USE(untouched);
}

UNSEEN void library(void (*const callbacks[])(void))
{
    static volatile int next;

    next = 0;
    setjmp(landing);
    while (next < 3)
        callbacks[next++]();
    call_from_afar(callbacks[3]);
    USE(0);
}

NOINLINE void client(void)
{
    void (*const callbacks[])(void) = {failing, failing, recovering, recovering};

    library(callbacks);
    after();
}

int main(void)
{
    for (int i = 0; i < 20; i++)
        client();
    return 0;
}
