#include "run/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/problem.h"
#include "front.h"

/* A signal to our process group, such as Ctrl-C, reaches the program by itself, and passing it on
 * would double it. One to our pid alone has to be passed on. Nothing in a signal tells which it
 * was, so a second child does: it blocks every signal, and says whether it got this one too. */
struct witness {
    pid_t pid;
    int socket;
};

static _Noreturn void bear_witness(int socket)
{
    /* Not "kprf", or a signal sent by that name would seem to be for the group. */
    prctl(PR_SET_NAME, "signal-witness");
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    for (int number; read(socket, &number, sizeof number) == sizeof number;) {
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, number);
        bool got_it = sigtimedwait(&one, NULL, &(struct timespec){0}) == number;
        send(socket, &got_it, sizeof got_it, MSG_NOSIGNAL);
    }
    _exit(0);
}

static _Noreturn void fail_to_start(void)
{
    complain("cannot start a process: %s", strerror(errno));
    exit(STATUS_CANNOT_RUN);
}

static struct witness start_witness(void)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        fail_to_start();
    pid_t pid = fork();
    if (pid < 0)
        fail_to_start();
    close(ends[pid ? 1 : 0]);
    if (!pid)
        bear_witness(ends[1]);
    return (struct witness){pid, ends[0]};
}

static bool was_for_the_group(struct witness witness, int number)
{
    bool got_it = false;

    return send(witness.socket, &number, sizeof number, MSG_NOSIGNAL) > 0 &&
           read(witness.socket, &got_it, sizeof got_it) > 0 && got_it;
}

static void take_default_action(int number)
{
    sigset_t one, old;

    sigemptyset(&one);
    sigaddset(&one, number);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &one, &old);
    sigprocmask(SIG_SETMASK, &old, NULL);
}

static void pass_on(pid_t child, const siginfo_t *info)
{
    if (info->si_code == SI_QUEUE)
        sigqueue(child, info->si_signo, info->si_value);
    else
        kill(child, info->si_signo);
}

/* We stop when job control stops the program, so that the shell gets its terminal back. A bare
 * SIGSTOP is different: its sender will continue only the program, and would leave us stopped. */
static int stand_in_for(pid_t child, struct witness witness, const sigset_t *all)
{
    bool was_asked_to_stop = false;

    for (;;) {
        siginfo_t info;
        int number = sigwaitinfo(all, &info), status;
        if (number > 0 && number != SIGCHLD) {
            was_asked_to_stop = number == SIGTSTP || (was_asked_to_stop && number != SIGCONT);
            bool has_it = was_for_the_group(witness, number) && getpgid(child) == getpgrp();
            if (!has_it && info.si_pid != child)
                pass_on(child, &info);
        }
        if (waitpid(child, &status, WNOHANG | WUNTRACED) != child)
            continue;
        if (!WIFSTOPPED(status))
            return status;
        if (WSTOPSIG(status) != SIGSTOP || was_asked_to_stop)
            take_default_action(WSTOPSIG(status) == SIGSTOP ? SIGTSTP : WSTOPSIG(status));
    }
}

static int become_program(const char *path, char **arguments)
{
    /* execvp gives a script without a #! line to the shell. */
    execvp(path, arguments);
    int cause = errno;
    complain("cannot run %s: %s", path,
             cause == ENOENT ? "its interpreter or loader is missing" : strerror(cause));
    return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

bool child_run(const char *path, char **arguments, bool (*prepare)(const void *data),
               const void *data, int *status)
{
    sigset_t all, inherited;
    int failure[2]; /* a pipe that an exec closes, and that otherwise gets a byte */
    char byte = 0;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &inherited);
    void (*on_child)(int) = signal(SIGCHLD, SIG_DFL);
    struct witness witness = start_witness();
    pid_t child = pipe2(failure, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        fail_to_start();
    if (!child) {
        /* SIGKILL is the one signal that we cannot pass on. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &inherited, NULL);
        int code = prepare(data) ? become_program(path, arguments) : STATUS_CANNOT_RUN;
        (void)!write(failure[1], &byte, 1);
        _exit(code);
    }
    close(failure[1]);
    /* The other ends of its pipes must see it when the program closes them. */
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    close(nothing);
    *status = stand_in_for(child, witness, &all);
    close(witness.socket);
    waitpid(witness.pid, NULL, 0);
    /* What came while the program was ending was meant for it. */
    while (sigtimedwait(&all, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &inherited, NULL);
    bool has_started = read(failure[0], &byte, 1) == 0;
    close(failure[0]);
    return has_started;
}

void child_imitate_end(int status)
{
    if (WIFSIGNALED(status)) {
        /* A core of ours would replace the program's. */
        prctl(PR_SET_DUMPABLE, 0);
        take_default_action(WTERMSIG(status));
    }
    exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}
