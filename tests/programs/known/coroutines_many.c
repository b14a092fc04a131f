/* A thousand coroutines on small neighbouring stacks. Half are abandoned, and a second
 * generation then uses the same memory. */
// calls: task 2000
// edge: task step 5000
// edge: step yield 5000
// edge: step resumed 4000
// edge: task done 1000
// edge: yield task 0
// path: main;generation;resume 6000
// path: main;done 1
#include "known.h"

enum { TASKS = 1000, STACK_SIZE = 16384 };

static ucontext_t scheduler, tasks[TASKS];
static char stacks[TASKS][STACK_SIZE];
static int current;

LEAF(resumed);
LEAF(done);

NOINLINE void yield(void)
{
    swapcontext(&tasks[current], &scheduler);
}
NOINLINE void resume(int id)
{
    swapcontext(&scheduler, &tasks[current = id]);
}

NOINLINE void step(void)
{
    yield();
    resumed();
}

NOINLINE void task(void)
{
    for (int i = 0; i < 3; i++)
        step();
    done();
}

NOINLINE void generation(int parity)
{
    for (int id = 0; id < TASKS; id++)
        make_coroutine(&tasks[id], task, stacks[id], STACK_SIZE, &scheduler);
    for (int round = 0; round < 4; round++)
        for (int id = 0; id < TASKS; id++)
            if (round < 2 || id % 2 == parity)
                resume(id);
}

int main(void)
{
    generation(0);
    generation(1);
    done();
    return 0;
}
