/* A daemon closes every descriptor, gives up its root directory and its user if it can, and only
 * then makes its profile grow. */
// calls: left 2048
// calls: right 2047
// path: main;serve;left;right;left 1
#include "known.h"

#include <sys/stat.h>

void right(int depth);

NOINLINE void left(int depth)
{
    if (depth) {
        left(depth - 1);
        right(depth - 1);
    }
    USE(1);
}

NOINLINE void right(int depth)
{
    if (depth) {
        left(depth - 1);
        right(depth - 1);
    }
    USE(2);
}

NOINLINE void serve(void)
{
    left(11);
}

int main(void)
{
    enum { NOBODY = 65534 };
    pid_t child = fork();

    if (child) {
        await_success(child);
        return 0;
    }
    setsid();
    for (int descriptor = 0; descriptor < 1024; descriptor++)
        close(descriptor);
    mkdir("jail", 0755);
    USE(chroot("jail"));
    USE(chdir("/"));
    USE(setgid(NOBODY));
    USE(setuid(NOBODY));
    serve();
    return 0;
}
