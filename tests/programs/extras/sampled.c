/* Scenes for the CPU sampler. With -DKPRF_DISABLE it is a plain program, to be preloaded. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenes.h"

static volatile sig_atomic_t received, strays;

static KEPT void burn(void)
{
    burn_ms(200);
}

static KEPT void burn_more(void)
{
    burn_ms(400);
}

static KEPT void nap(void)
{
    CHECK(usleep(200000) == 0);
}

static KEPT void fill(void)
{
    static char block[1 << 20];
    static volatile size_t size = sizeof block;

    for (long long end = clock_us(CLOCK_THREAD_CPUTIME_ID) + 200000;
         clock_us(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 20; i++)
            __asm__ volatile("" : : "r"(memset(block, i, size)) : "memory");
}

static KEPT void work_and_wait(void)
{
    burn();
    nap();
    fill();
}

static void *run(void *function)
{
    ((void (*)(void))function)();
    return NULL;
}

static pthread_t spawn(void (*function)(void))
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, run, (void *)function) == 0);
    return thread;
}

static sigset_t block_all(void)
{
    sigset_t all, now;

    sigfillset(&all);
    CHECK(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &now) == 0 && sigismember(&now, SIGURG));
    return all;
}

static void burn_masked(void)
{
    sigset_t now;

    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &now) == 0 && sigismember(&now, SIGURG));
    burn_more();
}

static void masked_threads(void)
{
    block_all();
    pthread_t thread = spawn(burn_masked);
    burn();
    pthread_join(thread, NULL);
}

static long long ticked_us;

static KEPT void blink(void)
{
    enum { OWN_TICKED_CLOCK = -4 };

    burn_us(1000);
    ticked_us += clock_us(OWN_TICKED_CLOCK);
}

/* Prints the milliseconds that the kernel's own ticks have given them. */
static void short_threads(void)
{
    for (int i = 0; i < 800; i++)
        pthread_join(spawn(blink), NULL);
    printf("%lld\n", ticked_us / 1000);
}

static void fork_and_exec(void)
{
    int status;

    if (fork() == 0) {
        burn_more();
        execl("/proc/self/exe", "prog", "burn", NULL);
    }
    CHECK(wait(&status) > 0 && status == 0);
    burn_ms(50);
    unsetenv("LD_PRELOAD");
    execlp("awk", "awk", "BEGIN { for (i = 0; i < 2000000; i++) s += i; print \"done\" }", NULL);
}

static int pipe_ends[2];

static void feed(void)
{
    for (int i = 0; i < 500; i++) {
        burn_us(200);
        CHECK(write(pipe_ends[1], "x", 1) == 1);
    }
}

static void sleeps_and_reads(void)
{
    const struct timespec moment = {0, 20000};
    sigset_t none;
    char byte;

    sigemptyset(&none);
    CHECK(pipe(pipe_ends) == 0);
    pthread_t thread = spawn(feed);
    for (int i = 0; i < 500; i++) {
        if (i == 250)
            block_all();
        burn_us(300);
        errno = EDOM;
        CHECK(nanosleep(&moment, NULL) == 0 && ppoll(NULL, 0, &moment, &none) == 0);
        CHECK(read(pipe_ends[0], &byte, 1) == 1 && errno == EDOM);
    }
    pthread_join(thread, NULL);
}

static void await_urgent(void)
{
    sigset_t all;

    sigfillset(&all);
    burn();
    CHECK(sigtimedwait(&all, NULL, &(struct timespec){20, 0}) == SIGURG);
}

static void waits_for_signals(void)
{
    sigset_t all = block_all();

    burn();
    CHECK(sigtimedwait(&all, NULL, &(struct timespec){0, 1000}) < 0 && errno == EAGAIN);
    pthread_t thread = spawn(await_urgent);
    kill(getpid(), SIGURG);
    pthread_join(thread, NULL);
}

static void count_signal(int signal, siginfo_t *info, void *context)
{
    (void)context;
    received++;
    strays += signal == SIGURG && info->si_code == SI_TIMER;
}

static void handle(int signal)
{
    const struct sigaction action = {.sa_sigaction = count_signal, .sa_flags = SA_SIGINFO};

    CHECK(sigaction(signal, &action, NULL) == 0);
}

static void earlier_handler(void)
{
    struct sigaction now;

    handle(SIGURG);
    CHECK(kprf_sampler_start(0) == 0);
    raise(SIGURG);
    burn();
    kill(getpid(), SIGURG);
    kprf_sampler_stop();
    CHECK(sigaction(SIGURG, NULL, &now) == 0 && now.sa_sigaction == count_signal);
    CHECK(received == 2 && strays == 0);
}

static void later_handler(void)
{
    burn();
    block_all();
    handle(SIGURG);
    burn();
    raise(SIGURG);
    CHECK(received == 0);
    sigsuspend(&(sigset_t){0});
    CHECK(received == 1 && strays == 0);
}

static void own_profiling_timer(void)
{
    handle(SIGPROF);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    burn();
    CHECK(received >= 5 && received <= 80);
}

static void start_stop_reset(void)
{
    CHECK(kprf_sampler_start(500) == 0);
    fill();
    CHECK(kprf_sampler_start(1000) == EBUSY);
    kprf_sampler_stop();
    CHECK(kprf_sampler_start(1000) == EINVAL && strstr(kprf_last_error(), "reset"));
    kprf_sampler_reset();
    pthread_t thread = spawn(burn_more);
    CHECK(kprf_sampler_start(1000) == 0);
    burn();
    pthread_join(thread, NULL);
    kprf_sampler_stop();
    for (int i = 0; i < 50; i++)
        blink();
    CHECK(kprf_sampler_start(1000) == 0);
    burn();
}

PLAY(SCENE(burn), SCENE(work_and_wait), SCENE(masked_threads), SCENE(short_threads),
     SCENE(fork_and_exec), SCENE(sleeps_and_reads), SCENE(waits_for_signals),
     SCENE(earlier_handler), SCENE(later_handler), SCENE(own_profiling_timer),
     SCENE(start_stop_reset))
