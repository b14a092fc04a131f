/* Usage: bus_errors SCENE
 * The scenes that start with "cut" truncate the profile, out.kPrf2, under a running program. The
 * others print what they see of SIGBUS, which must be the same with and without kprf. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define THREADS 4

static sigjmp_buf way_out;
static volatile int is_over, work_done;

NOINLINE static void work(void)
{
    work_done = 1;
}

NOINLINE static void cut(int signal)
{
    (void)signal;
    if (truncate("out.kPrf2", 0) != 0)
        exit(2);
    work();
}

static void block_all(int how)
{
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(how, &all, NULL);
}

static void *keep_working(void *unused)
{
    while (!is_over)
        work();
    return unused;
}

static void cut_under_threads(void)
{
    pthread_t threads[THREADS];

    block_all(SIG_BLOCK);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, keep_working, NULL);
    while (!work_done)
        usleep(100);
    cut(0);
    usleep(10000);
    is_over = 1;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void describe(int signal)
{
    struct sigaction action;

    sigaction(signal, NULL, &action);
    printf("default %d, flags %x, mask %lx\n", action.sa_handler == SIG_DFL,
           (unsigned)action.sa_flags, action.sa_mask.__val[0]);
    fflush(stdout);
}

static void handle(int signal, void (*handler)(int), int flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};

    sigfillset(&action.sa_mask);
    sigaction(signal, &action, NULL);
    describe(signal);
}

static void on_fault(int signal)
{
    printf("caught %d\n", signal);
    siglongjmp(way_out, 1);
}

static void fault(void)
{
    volatile char *past_end = mmap(NULL, 1, PROT_WRITE, MAP_SHARED, memfd_create("empty", 0), 0);

    if (!sigsetjmp(way_out, 1))
        *past_end = 1;
    describe(SIGBUS);
}

static void wait_for_it(void)
{
    sigset_t wanted;
    int signal = 0;

    sigemptyset(&wanted);
    sigaddset(&wanted, SIGBUS);
    block_all(SIG_BLOCK);
    kill(getpid(), SIGBUS);
    work();
    sigwait(&wanted, &signal);
    printf("waited for %d\n", signal);
}

static void reset_in_vfork_child(void)
{
    if (vfork() == 0) {          /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        signal(SIGBUS, SIG_DFL); /* NOLINT(clang-analyzer-unix.Vfork): Python does this */
        _exit(0);
    }
    wait(NULL);
}

int main(int count, char **words)
{
    const char *scene = words[count - 1];

    describe(SIGBUS);
    if (strstr(scene, "handled"))
        handle(SIGBUS, on_fault, strstr(scene, "once") ? (int)SA_RESETHAND : 0);
    if (strstr(scene, "vfork"))
        reset_in_vfork_child();
    if (strstr(scene, "cut_threads")) {
        cut_under_threads();
    } else if (strstr(scene, "cut_in_handler")) {
        handle(SIGUSR1, cut, 0);
        describe(SIGUSR1);
        raise(SIGUSR1);
    } else if (strstr(scene, "cut")) {
        cut(0);
    }
    for (int i = 0; i < 2 && strstr(scene, "fault"); i++)
        fault();
    if (strstr(scene, "raise"))
        raise(SIGBUS);
    if (strstr(scene, "wait"))
        wait_for_it();
    if (strstr(scene, "exec")) {
        block_all(SIG_BLOCK);
        execlp("grep", "grep", "^Sig[BI]", "/proc/self/status", NULL);
    }
    puts("done");
    return 0;
}
