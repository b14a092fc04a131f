/* Calls that take known times. Each scene prints bounds for what a profile should say. */
#include "stopwatch.h"

enum { CALLS = 400 };

static long inside;
static ucontext_t home, away;
static jmp_buf landing;

LEAF(tiny);

NOINLINE long spinner(long nanoseconds)
{
    return spin_for(nanoseconds);
}
NOINLINE long sleeper(long nanoseconds)
{
    return sleep_for(nanoseconds);
}
NOINLINE long parent(void)
{
    inside = spinner(20 * MILLISECOND);
    return spin_for(10 * MILLISECOND);
}

NOINLINE long recursive(int depth)
{
    long own = spin_for(2 * MILLISECOND);

    return depth ? own + recursive(depth - 1) : own;
}

NOINLINE void spins_and_sleeps(void)
{
    long start = now(), own = parent(), whole = now() - start;

    bounds("parent", own + inside, whole);
    bounds("parent_self", own, whole - inside);
    bounds("spinner", inside, whole - own);
    start = now();
    own = sleeper(30 * MILLISECOND);
    bounds("sleeper", own, now() - start);
    start = now();
    own = recursive(9);
    bounds("recursive", own, now() - start);
}

NOINLINE void chain(int depth)
{
    if (depth)
        chain(depth - 1);
    USE(depth);
}

NOINLINE void after_many_paths(void)
{
    chain(5000);
    spins_and_sleeps();
}

UNSEEN int ascending(const void *a, const void *b)
{
    return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

NOINLINE void spread(void)
{
    static long least[CALLS], most[CALLS];

    for (long i = 0; i < CALLS; i++) {
        long rank = i * 7 % CALLS, start = now();
        least[i] = spinner(20000 + rank * rank * rank / 100);
        most[i] = now() - start;
    }
    qsort(least, CALLS, sizeof *least, ascending);
    qsort(most, CALLS, sizeof *most, ascending);
    bounds("min_ns", least[0], most[0]);
    bounds("p50_ns", least[CALLS / 2 - 1], most[CALLS / 2]);
    bounds("p90_ns", least[CALLS * 9 / 10 - 1], most[CALLS * 9 / 10]);
    bounds("p99_ns", least[CALLS * 99 / 100 - 1], most[CALLS * 99 / 100]);
    bounds("max_ns", least[CALLS - 1], most[CALLS - 1]);
}

NOINLINE void coroutine(void)
{
    for (;;) {
        inside += spin_for(2 * MILLISECOND);
        swapcontext(&away, &home);
    }
}

NOINLINE void switches(void)
{
    static char stack[65536];
    long start = now(), outside = 0;

    make_coroutine(&away, coroutine, stack, sizeof stack, NULL);
    for (int i = 0; i < 5; i++) {
        swapcontext(&home, &away);
        outside += spin_for(8 * MILLISECOND);
    }
    bounds("coroutine", inside, now() - start - outside);
    bounds("switches", outside, now() - start - inside);
}

NOINLINE void jumper(void)
{
    inside = spin_for(5 * MILLISECOND);
    longjmp(landing, 1);
}

NOINLINE void jumps(void)
{
    long start = now();

    if (!setjmp(landing))
        jumper();
    bounds("jumper", inside, now() - start);
    spin_for(30 * MILLISECOND);
}

NOINLINE void deep(int depth)
{
    char block[10000];

    USE(block);
    if (depth)
        deep(depth - 1);
    else
        longjmp(landing, 1);
}

NOINLINE void *digger(void *unused)
{
    pthread_setname_np(pthread_self(), "digger");
    if (!setjmp(landing))
        deep(19);
    inside = spinner(10 * MILLISECOND);
    return unused;
}

NOINLINE void thread_figures(void)
{
    long start = now();

    run_thread(digger, NULL);
    bounds("digger", inside, now() - start);
}

NOINLINE void doomed(void)
{
    long spent = spinner(30 * MILLISECOND);

    tiny();
    bounds("doomed", spent, now() - inside + 10 * MILLISECOND);
    fflush(stdout);
    raise(SIGKILL);
}

NOINLINE void killed(void)
{
    inside = now();
    doomed();
}

MAIN_WITH_SCENES(SCENE(spins_and_sleeps), SCENE(after_many_paths), SCENE(spread), SCENE(switches),
                 SCENE(jumps), SCENE(thread_figures), SCENE(killed))
