/* A vfork child makes calls in its parent's memory and never returns from them. posix_spawn and
 * system start further images. */
// stdout: done
// calls: main 8
// path: main;launch;in_child;after 10
// path: main;launch;after 10
// path: main;as_program 7
// path: main;after 1
#include "known.h"

#include <spawn.h>

static char *const arguments[] = {"./prog", "again", NULL};

LEAF(after);
LEAF(as_program);

NOINLINE void in_child(int execs)
{
    after();
    if (execs)
        execv(arguments[0], arguments);
    _exit(0);
}

NOINLINE void launch(int execs)
{
    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */

    if (child == 0)
        in_child(execs); /* NOLINT(clang-analyzer-unix.Vfork): programs do this */
    await_success(child);
    after();
}

int main(int count, char **words)
{
    pid_t child;

    USE(words);
    if (count > 1) {
        as_program();
        return 0;
    }
    for (int i = 0; i < 10; i++)
        launch(i % 2);
    posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ);
    await_success(child);
    if (system("./prog again") != 0)
        return 1;
    after();
    puts("done");
    return 0;
}
