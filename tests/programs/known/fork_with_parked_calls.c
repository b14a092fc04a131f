/* A coroutine has many calls open while its process forks twice over. The child and the grandchild
 * each resume it, and must book those calls in their own files. */
// calls: bottom 1
// calls: level_100 1
// calls: after 3
// edge: bottom after 3
// calls: resume 3
#include "known.h"

static ucontext_t home, away;
static volatile int returns;

LEAF(after);

NOINLINE void bottom(void)
{
    swapcontext(&away, &home);
    after();
}

#define LEVEL(name, below)   \
    NOINLINE void name(void) \
    {                        \
        below();             \
        returns++;           \
    }
#define FOUR(name, below)   \
    LEVEL(name##3, below)   \
    LEVEL(name##2, name##3) \
    LEVEL(name##1, name##2) LEVEL(name##0, name##1)
#define SIXTEEN(name, below) \
    FOUR(name##3, below)     \
    FOUR(name##2, name##30)  \
    FOUR(name##1, name##20) FOUR(name##0, name##10)

SIXTEEN(level_3, bottom)
SIXTEEN(level_2, level_300)
SIXTEEN(level_1, level_200)

NOINLINE void resume(void)
{
    swapcontext(&home, &away);
}

int main(void)
{
    static char stack[65536];

    make_coroutine(&away, level_100, stack, sizeof stack, &home);
    swapcontext(&home, &away);
    for (int generation = 0; generation < 2; generation++) {
        pid_t child = fork();
        if (child) {
            await_success(child);
            break;
        }
    }
    resume();
    return returns != 48;
}
