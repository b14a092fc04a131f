/* Forks while other threads start and end. qemu-user leaves such a child unable to start a thread,
 * so the runtime must not need one there. */
// calls: in_child 40
// edge: split in_child 40
#include "known.h"

static volatile int is_done;

LEAF(in_child);

UNSEEN void *rest(void *unused)
{
    return unused;
}

UNSEEN void *churn(void *unused)
{
    while (!is_done)
        run_thread(rest, NULL);
    return unused;
}

NOINLINE void split(void)
{
    pid_t child = fork();

    if (child == 0) {
        in_child();
        exit(0);
    }
    await_success(child);
}

int main(void)
{
    pthread_t churner;

    if (pthread_create(&churner, NULL, churn, NULL) != 0)
        return 1;
    for (int i = 0; i < 40; i++)
        split();
    is_done = 1;
    return pthread_join(churner, NULL);
}
