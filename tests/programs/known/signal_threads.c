/* Signals reach threads at any moment of their lives: before their first instrumented call,
 * within hooks, and as they end. */
// calls: worker 300
// edge: worker tiny 60000
#include "known.h"

static long handled;

LEAF(tiny);
LEAF(noted);

NOINLINE void on_alarm(int number)
{
    USE(number);
    ease_alarms(__atomic_add_fetch(&handled, 1, __ATOMIC_RELAXED), 50);
    noted();
}

NOINLINE void *worker(void *unused)
{
    for (int i = 0; i < 200; i++)
        tiny();
    return unused;
}

UNSEEN void *start(void *alarm_only)
{
    pthread_sigmask(SIG_UNBLOCK, alarm_only, NULL);
    return worker(NULL);
}

int main(void)
{
    sigset_t alarm_only;

    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &alarm_only, NULL);
    handle(SIGALRM, on_alarm, 0);
    alarm_every(50);
    for (int i = 0; i < 300; i++)
        run_thread(start, &alarm_only);
    answer("calls: on_alarm", handled);
    answer("edge: on_alarm noted", handled);
    return 0;
}
