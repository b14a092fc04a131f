/* A thread forks from within a coroutine, with instrumented fork handlers. The child starts a
 * thread, and goes on switching. */
// edge: body split 1
// edge: split before_fork 1
// edge: split in_parent 1
// edge: split in_child 1
// edge: body after 2
// path: worker;after 2
// path: helper;after 1
// calls: worker 1
#include "known.h"

static ucontext_t home, away;
static pid_t child;

LEAF(after);
LEAF(before_fork);
LEAF(in_parent);
LEAF(in_child);

NOINLINE void split(void)
{
    child = fork();
}

NOINLINE void body(void)
{
    split();
    after();
    swapcontext(&away, &home);
}

NOINLINE void *helper(void *unused)
{
    after();
    return unused;
}

NOINLINE void *worker(void *unused)
{
    static char stack[65536];

    make_coroutine(&away, body, stack, sizeof stack, NULL);
    swapcontext(&home, &away);
    after();
    if (child == 0)
        run_thread(helper, NULL);
    else
        await_success(child);
    return unused;
}

int main(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
    run_thread(worker, NULL);
    return 0;
}
