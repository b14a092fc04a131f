/* Two timers fire at a high rate into handlers that interrupt each other, and that call the same
 * function as the code that they interrupt. One runs on an alternate stack. Every call counts. */
// edge: on_alarm hot 0
// edge: on_timer hot 0
#include "known.h"

#include <time.h>

enum { MOST_EXPIRIES = 3000 };

static volatile long alarms, expiries;
static timer_t timer;

LEAF(common);

NOINLINE void hot(void)
{
    common();
}

NOINLINE void on_alarm(int number)
{
    USE(number);
    ease_alarms(++alarms, 50);
    common();
}

NOINLINE void on_timer(int number)
{
    USE(number);
    if (++expiries == MOST_EXPIRIES)
        timer_delete(timer);
    common();
    common();
}

int main(void)
{
    static char signal_stack[65536];
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    const struct itimerspec period = {{0, 67000}, {0, 67000}};
    sigset_t both;
    long calls = 0;

    use_signal_stack(signal_stack, sizeof signal_stack);
    handle(SIGALRM, on_alarm, 0);
    handle(SIGUSR1, on_timer, SA_ONSTACK);
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    timer_settime(timer, 0, &period, NULL);
    alarm_every(50);
    for (; alarms < 1500; calls++)
        hot();
    sigemptyset(&both);
    sigaddset(&both, SIGALRM);
    sigaddset(&both, SIGUSR1);
    sigprocmask(SIG_BLOCK, &both, NULL);
    answer("path: main;hot;common", calls);
    answer("calls: on_alarm", alarms);
    answer("edge: on_alarm common", alarms);
    answer("edge: on_timer common", 2 * expiries);
    answer("calls: common", calls + alarms + 2 * expiries);
    return 0;
}
