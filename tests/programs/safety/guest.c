/* A child of clone(CLONE_VM) shares its parent's thread-local storage, and both make calls. With
 * an argument, the parent waits for it instead. */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#define NOINLINE __attribute__((noinline))
#define CALLS 200000

static _Alignas(16) char stack[1 << 18];
static volatile int host_calls, guest_calls;

NOINLINE static void in_host(void)
{
    host_calls++;
}

NOINLINE static void in_guest(void)
{
    guest_calls++;
}

static int guest(void *unused)
{
    (void)unused;
    for (int i = 0; i < CALLS; i++)
        in_guest();
    return 0;
}

int main(int count, char **words)
{
    int status = -1;

    (void)words;
    for (int i = 0; i < CALLS; i++) {
        if (i == CALLS / 2)
            clone(guest, stack + sizeof stack, CLONE_VM | SIGCHLD | (count > 1 ? CLONE_VFORK : 0),
                  NULL);
        in_host();
    }
    wait(&status);
    printf("%d %d %d\n", host_calls, guest_calls, status);
    return 0;
}
