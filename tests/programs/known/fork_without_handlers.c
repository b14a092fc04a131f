/* _Fork and the raw system call run no pthread_atfork handlers. */
// calls: main 1
// path: main;split 6
// path: main;split;in_child;after 60
// path: main;split;after 6
#include "known.h"

#include <sys/syscall.h>

#pragma weak _Fork
pid_t _Fork(void); /* NOLINT(readability-redundant-declaration): older glibc lacks it */

LEAF(after);

NOINLINE void in_child(void)
{
    for (int i = 0; i < 10; i++)
        after();
}

NOINLINE void split(int is_raw)
{
    pid_t child = is_raw || !_Fork ? (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : _Fork();

    if (child == 0) {
        in_child();
        exit(0);
    }
    await_success(child);
    after();
}

int main(void)
{
    for (int i = 0; i < 6; i++)
        split(i % 2);
    return 0;
}
