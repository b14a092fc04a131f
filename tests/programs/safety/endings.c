/* Usage: endings WAY...
 * For each way, a child calls `leaf` once and ends in that way. The parent prints its status. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define IS(name) (strcmp(way, name) == 0)
#define SHELL "/bin/sh"
#define SCRIPT "exit ${STATUS-7}"

static char *const command[] = {"sh", "-c", SCRIPT, NULL}, *const variables[] = {"STATUS=8", NULL};
static _Alignas(16) char stack[1 << 18];
static volatile int leaves;

NOINLINE static void leaf(void)
{
    leaves++;
}

static void exec_in(const char *way)
{
    if (IS("execl"))
        execl(SHELL, "sh", "-c", SCRIPT, NULL);
    if (IS("execlp"))
        execlp("sh", "sh", "-c", SCRIPT, NULL);
    if (IS("execle"))
        execle(SHELL, "sh", "-c", SCRIPT, NULL, variables);
    if (IS("execv") || IS("vfork"))
        execv(SHELL, command);
    if (IS("execvp"))
        execvp("sh", command);
    if (IS("execve"))
        execve(SHELL, command, variables);
    if (IS("execvpe"))
        execvpe("sh", command, variables);
    if (IS("fexecve"))
        fexecve(open(SHELL, O_RDONLY), command, variables);
    if (IS("execveat"))
        syscall(SYS_execveat, AT_FDCWD, SHELL, command, variables, 0);
}

static int end_in(void *name)
{
    const char *way = name;

    if (IS("failed_exec") && execl("/missing", "", NULL) != 0)
        perror(way);
    leaf();
    exec_in(way);
    if (IS("failed_exec"))
        raise(SIGKILL);
    if (IS("_Exit"))
        _Exit(2);
    if (IS("quick_exit"))
        quick_exit(3);
    if (IS("exit_group"))
        syscall(SYS_exit_group, 4);
    if (IS("daemon") && daemon(0, 1) != 0)
        perror(way);
    if (!IS("clone"))
        _exit(1);
    return 5;
}

static void start_child(char *way)
{
    pid_t child;

    if (IS("clone")) {
        clone(end_in, stack + sizeof stack, SIGCHLD, way);
    } else if (IS("spawn")) {
        leaf();
        posix_spawn(&child, SHELL, NULL, NULL, command, variables);
    } else if (IS("vfork")) {
        if (vfork() == 0) /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
            end_in(way);  /* NOLINT(clang-analyzer-unix.Vfork): programs do this */
    } else {
        if (IS("namespace") && unshare(CLONE_NEWPID) != 0)
            exit(1);
        if (fork() == 0)
            end_in(way);
    }
}

int main(int count, char **words)
{
    for (int i = 1, status; i < count; i++) {
        start_child(words[i]);
        if (wait(&status) < 0)
            return 1;
        printf("%d ", WEXITSTATUS(status));
        fflush(stdout);
    }
    if (getenv("DIE"))
        raise(SIGKILL);
    return 0;
}
