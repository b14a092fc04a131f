/* A handler calls exit, most likely in the middle of a hook, and exit handlers make calls. */
// exit: 7
// path: main;spin 1
// calls: on_alarm 1
// edge: on_alarm farewell 1
// edge: farewell after 1
#include "known.h"

LEAF(tiny);
LEAF(after);

NOINLINE void farewell(void)
{
    after();
}

NOINLINE void on_alarm(int number)
{
    USE(number);
    exit(7);
}

NOINLINE void spin(void)
{
    alarm_every(2000);
    for (;;)
        tiny();
}

int main(void)
{
    atexit(farewell);
    handle(SIGALRM, on_alarm, 0);
    spin();
}
