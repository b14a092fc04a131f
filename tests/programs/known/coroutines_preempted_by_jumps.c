/* Preemptive green threads that switch with sigsetjmp and siglongjmp, and with getcontext and
 * setcontext, on stacks that lie within main's frame. There are more than a lane has levels. */
// calls: task 12
// edge: task work 240000
// edge: work tiny 240000
// path: main;finish 1
#undef _FORTIFY_SOURCE
#include "known.h"

enum { TASKS = 12 };

static sigjmp_buf scheduler, jumps[TASKS];
static ucontext_t scheduler_context, contexts[TASKS];
static volatile int current, is_done[TASKS], has_jumped[TASKS], tasks_left = TASKS;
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
    volatile int is_back = 0;

    USE(number);
    ease_alarms(++preemptions, 200);
    has_jumped[current] = preemptions % 2 == 1;
    if (has_jumped[current]) {
        if (!sigsetjmp(jumps[current], 1))
            siglongjmp(scheduler, 1);
        return;
    }
    getcontext(&contexts[current]);
    if (!is_back++)
        setcontext(&scheduler_context);
}

NOINLINE void task(void)
{
    sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
    for (int i = 0; i < 20000; i++)
        work();
    sigprocmask(SIG_BLOCK, &alarm_only, NULL);
    is_done[current] = 1;
    tasks_left--;
}

NOINLINE void run_until_preempted(void)
{
    volatile int is_back = 0;

    if (sigsetjmp(scheduler, 1))
        return;
    getcontext(&scheduler_context);
    if (is_back++)
        return;
    if (has_jumped[current])
        siglongjmp(jumps[current], 1);
    setcontext(&contexts[current]);
}

int main(void)
{
    char stacks[TASKS][65536];

    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm_only, NULL);
    handle(SIGALRM, preempt, 0);
    for (int i = 0; i < TASKS; i++)
        make_coroutine(&contexts[i], task, stacks[i], sizeof stacks[i], &scheduler_context);
    alarm_every(200);
    for (; tasks_left; current = (current + 1) % TASKS)
        if (!is_done[current])
            run_until_preempted();
    finish();
    answer("calls: preempt", preemptions);
    return 0;
}
