/* A timer's handler switches between coroutines, as in a library of preemptive green threads.
 * It often interrupts a hook. */
// calls: task 3
// edge: task work 300000
// edge: work tiny 300000
// path: main;finish 1
#include "known.h"

enum { TASKS = 3 };

static ucontext_t scheduler, tasks[TASKS];
static volatile int current, is_done[TASKS];
static volatile long preemptions;
static sigset_t alarm_only;

LEAF(tiny);
LEAF(finish);

NOINLINE void work(void)
{
    tiny();
}

NOINLINE void preempt(int number)
{
    USE(number);
    ease_alarms(++preemptions, 200);
    swapcontext(&tasks[current], &scheduler);
}

NOINLINE void task(void)
{
    sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
    for (int i = 0; i < 100000; i++)
        work();
    sigprocmask(SIG_BLOCK, &alarm_only, NULL);
    is_done[current] = 1;
}

int main(void)
{
    static char stacks[TASKS][65536];

    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm_only, NULL);
    handle(SIGALRM, preempt, 0);
    for (int i = 0; i < TASKS; i++)
        make_coroutine(&tasks[i], task, stacks[i], sizeof stacks[i], &scheduler);
    alarm_every(200);
    for (; !is_done[0] || !is_done[1] || !is_done[2]; current = (current + 1) % TASKS)
        if (!is_done[current])
            swapcontext(&scheduler, &tasks[current]);
    finish();
    answer("calls: preempt", preemptions);
    return 0;
}
