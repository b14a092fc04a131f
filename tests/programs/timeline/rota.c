/* Calls seven functions in turn, so that a missing, torn or invented call shows.
 * usage: rota CALLS          makes that many
 *        rota live           two threads make them until the file "stop" appears
 *        rota count CALLS    prints how many system calls a child makes meanwhile
 *        rota steps SKIP N   runs a child one instruction at a time, and once it has made SKIP
 *                            calls, saves the next N states of its profile as step-I.kPrf2;
 *                            needs KPRF_FILE=%p.kPrf2 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <kprf_format.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))
#define UNSEEN __attribute__((no_instrument_function))
#define TURN(n)                   \
    FRAME void turn##n(void)      \
    {                             \
        __asm__ volatile("#" #n); \
    }

TURN(0)
TURN(1)
TURN(2)
TURN(3)
TURN(4)
TURN(5)
TURN(6)

static void (*const turns[])(void) = {turn0, turn1, turn2, turn3, turn4, turn5, turn6};

FRAME void take_turns(long calls, long stop_at)
{
    for (long i = 0; i != calls && (i % 65536 || access("stop", F_OK) != 0); i++) {
        if (i == stop_at)
            raise(SIGSTOP);
        turns[i % 7]();
    }
}

UNSEEN static void *run_until_stopped(void *unused)
{
    take_turns(-1, -1);
    return unused;
}

UNSEEN static void save(const char *bytes, size_t size, long number)
{
    char name[40];

    sprintf(name, "step-%ld.kPrf2", number);
    FILE *file = fopen(name, "w");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        exit(1);
}

/* A stopped process's file holds just what a kill at that instruction would leave. */
UNSEEN static int step(pid_t child, long states)
{
    static char last[1 << 20];
    char name[40];
    int status;

    sprintf(name, "%d.kPrf2", child);
    if (waitpid(child, &status, 0) != child || !WIFSTOPPED(status))
        return 1;
    const char *file = mmap(NULL, sizeof last, PROT_READ, MAP_SHARED, open(name, O_RDONLY), 0);
    for (long saved = 0; file != MAP_FAILED && saved < states;) {
        size_t used = ((const struct kprf_header *)file)->used;
        if (used > sizeof last)
            return 1;
        if (memcmp(last, file, used) != 0)
            save(memcpy(last, file, used), used, saved++);
        if (ptrace(PTRACE_SINGLESTEP, child, 0, 0) != 0 || waitpid(child, &status, 0) != child ||
            !WIFSTOPPED(status))
            return 1;
    }
    return kill(child, SIGKILL) != 0 || file == MAP_FAILED;
}

UNSEEN static int count_system_calls(pid_t child)
{
    long stops = 0;

    for (int status; waitpid(child, &status, 0) == child && WIFSTOPPED(status); stops++)
        ptrace(PTRACE_SYSCALL, child, 0, 0);
    printf("%ld\n", stops / 2);
    return 0;
}

/* It stops itself once it has made `stop_at` calls. */
UNSEEN static pid_t start_child(long calls, long stop_at)
{
    pid_t child = fork();

    if (child)
        return child;
    ptrace(PTRACE_TRACEME, 0, 0, 0);
    take_turns(calls, stop_at);
    exit(0);
}

UNSEEN int main(int count, char **words)
{
    pthread_t thread;

    if (count == 4)
        return step(start_child(-1, atol(words[2])), atol(words[3]));
    if (count == 3)
        return count_system_calls(start_child(atol(words[2]), 100));
    if (strcmp(words[1], "live") == 0) {
        pthread_create(&thread, NULL, run_until_stopped, NULL);
        run_until_stopped(NULL);
        pthread_join(thread, NULL);
    } else {
        take_turns(atol(words[1]), -1);
    }
    return 0;
}
