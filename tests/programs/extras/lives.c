/* Scenes for where a thread's time goes: brief threads, busy CPUs, and threads that libc starts. */
#include <aio.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <setjmp.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

#include "scenes.h"

static sem_t done;

static KEPT void leaf(void)
{
    for (volatile int i = 0; i < 1000; i++)
        continue;
}

static KEPT void *request(void *length_us)
{
    for (long long end = clock_us(CLOCK_THREAD_CPUTIME_ID) + (long)length_us;
         clock_us(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 50; i++)
            leaf();
    return NULL;
}

static void serve(int count, long length_us)
{
    pthread_t thread;

    for (int i = 0; i < count; i++)
        CHECK(!pthread_create(&thread, NULL, request, (void *)length_us) &&
              !pthread_join(thread, NULL));
}

/* A child that is not recorded competes for this process's one CPU. */
static void share_a_cpu(void)
{
    pid_t parent = getpid();
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) != 0)
        return;
    while (getppid() == parent)
        continue;
    raise(SIGKILL);
}

static void brief_threads(void)
{
    serve(600, 500);
}

static void brief_threads_on_a_busy_cpu(void)
{
    share_a_cpu();
    serve(200, 1500);
}

static KEPT void compute(void)
{
    burn_ms(100);
}

/* No wrapper sees this sleep. */
static KEPT void doze(void)
{
    CHECK(syscall(SYS_nanosleep, &(struct timespec){0, 300000000}, NULL) == 0);
}

static void works_and_dozes(void)
{
    share_a_cpu();
    compute();
    doze();
    burn_ms(20);
}

static KEPT void in_handler(int signal)
{
    (void)signal;
    burn_ms(100);
}

static KEPT void in_fiber(void)
{
    burn_ms(100);
}

static KEPT void after_jump(void)
{
    burn_ms(100);
}

static volatile sig_atomic_t alarms;

static KEPT void in_wait(int signal)
{
    (void)signal;
    if (alarms++ == 0)
        burn_ms(100);
}

static jmp_buf way_out;

static void jump_out(int signal)
{
    _longjmp(way_out, signal);
}

static void handle_masked(int signal, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler};

    memset(&action.sa_mask, 0xff, sizeof action.sa_mask);
    CHECK(sigaction(signal, &action, NULL) == 0);
}

static void full_masks(void)
{
    static char stack[1 << 16];
    static ucontext_t home, fiber;

    handle_masked(SIGUSR1, in_handler);
    raise(SIGUSR1);
    handle_masked(SIGALRM, in_wait);
    ualarm(10000, 200000);
    poll(NULL, 0, -1);
    ualarm(0, 0);
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &home;
    sigfillset(&fiber.uc_sigmask);
    makecontext(&fiber, in_fiber, 0);
    swapcontext(&home, &fiber);
    handle_masked(SIGUSR2, jump_out);
    if (!_setjmp(way_out))
        raise(SIGUSR2);
    after_jump();
}

static KEPT int in_c11_thread(void *unused)
{
    burn_ms(100);
    return unused != NULL;
}

static KEPT void on_timer(union sigval value)
{
    burn_ms(100);
    sem_post(value.sival_ptr);
}

static KEPT void on_read(union sigval value)
{
    burn_ms(100);
    sem_post(value.sival_ptr);
}

static void started_by_libc(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = on_timer,
                             .sigev_value.sival_ptr = &done};
    char byte;
    struct aiocb reading = {
        .aio_fildes = open("/dev/zero", O_RDONLY), .aio_buf = &byte, .aio_nbytes = 1};
    thrd_t thread;
    timer_t timer;

    sem_init(&done, 0, 0);
    CHECK(thrd_create(&thread, in_c11_thread, NULL) == thrd_success);
    CHECK(thrd_join(thread, NULL) == thrd_success);
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
    CHECK(sem_wait(&done) == 0);
    reading.aio_sigevent = event;
    reading.aio_sigevent.sigev_notify_function = on_read;
    CHECK(aio_read(&reading) == 0 && sem_wait(&done) == 0);
}

static void *await_the_end(void *unused)
{
    pause();
    return unused;
}

/* glibc takes the ticks' signal for its first cancellation. */
static void cancels(void)
{
    pthread_t thread;

    for (int i = 0; i < 2; i++) {
        CHECK(pthread_create(&thread, NULL, await_the_end, NULL) == 0);
        usleep(1000);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0);
    }
    compute();
}

PLAY(SCENE(brief_threads), SCENE(brief_threads_on_a_busy_cpu), SCENE(works_and_dozes),
     SCENE(full_masks), SCENE(started_by_libc), SCENE(cancels))
