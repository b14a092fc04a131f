/* A handler forks, most often in the middle of a hook. Half of the children end within the
 * handler, and the others return from it. */
// calls: main 1
// calls: on_alarm 40
// recorded or lost: in_handler 20
// path: main;spin;in_child 20
// path: main;spin 40
#include "known.h"

static volatile pid_t child;
static volatile int stays;

LEAF(tiny);
LEAF(in_handler);
LEAF(in_child);

NOINLINE void on_alarm(int number)
{
    USE(number);
    child = fork();
    if (child == 0 && stays) {
        in_handler();
        _exit(0);
    }
}

NOINLINE void spin(void)
{
    const struct itimerval once = {{0, 0}, {0, 300}};

    child = -1;
    setitimer(ITIMER_REAL, &once, NULL);
    while (child < 0)
        tiny();
    if (child == 0) {
        in_child();
        exit(0);
    }
    await_success(child);
}

int main(void)
{
    handle(SIGALRM, on_alarm, 0);
    for (int i = 0; i < 40; i++) {
        stays = i % 2;
        spin();
    }
    return 0;
}
