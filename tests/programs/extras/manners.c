/* Scenes that print what a program sees of its signals, stacks and sleeps. That must be the same
 * with and without kprf. */
#include <alloca.h>
#include <errno.h>
#include <execinfo.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "scenes.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

enum { SPARE = 1024, STACK = 1 << 16, PAINT = 0x5a };

sighandler_t bsd_signal(int signal, sighandler_t handler);

static _Alignas(4096) unsigned char memory[2 * STACK];
static unsigned char *const stack = memory + STACK;
static volatile sig_atomic_t received;
static sigjmp_buf way_out;
static ucontext_t home, fiber;

static void handle(int signal, void (*handler)(int), int flags, int blocks_all)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};

    if (blocks_all)
        sigfillset(&action.sa_mask);
    CHECK(sigaction(signal, &action, NULL) == 0);
}

static void count(int signal)
{
    received += signal > 0;
}

static void show_mask(const char *where)
{
    sigset_t mask;

    sigprocmask(SIG_BLOCK, NULL, &mask);
    printf("%s: %lx\n", where, mask.__val[0]);
}

static void block_all(void)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
}

/* Stacks */

static KEPT void work_at_the_bottom(int unused)
{
    volatile char *filler = alloca((size_t)((unsigned char *)&unused - stack) - SPARE);

    *filler = 0;
    burn_ms(40);
}

static void *run_at_the_bottom(void *unused)
{
    work_at_the_bottom(0);
    return unused;
}

static void show_paint(const char *where)
{
    size_t intact = 0;

    while (intact < STACK && memory[intact] == PAINT)
        intact++;
    printf("%s: %zu intact\n", where, intact);
    memset(memory, PAINT, STACK);
}

static void small_stacks(void)
{
    pthread_attr_t attributes;
    pthread_t thread;

    burn_ms(1);
    memset(memory, PAINT, STACK);
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, STACK);
    CHECK(!pthread_create(&thread, &attributes, run_at_the_bottom, NULL));
    pthread_join(thread, NULL);
    show_paint("thread");
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
    fiber.uc_link = &home;
    makecontext(&fiber, (void (*)(void))work_at_the_bottom, 1, 0);
    swapcontext(&home, &fiber);
    show_paint("fiber");
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = STACK}, NULL);
    handle(SIGUSR1, work_at_the_bottom, SA_ONSTACK, 0);
    raise(SIGUSR1);
    show_paint("handler");
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = 2048}, NULL);
    burn_ms(40);
    show_paint("unused");
}

static KEPT void show_place(int signal)
{
    void *frames[32];
    stack_t now;

    sigaltstack(NULL, &now);
    int is_inside = (size_t)((unsigned char *)&now - stack) < STACK;
    printf("inside %d, flags %d, size %zu, ", is_inside, now.ss_flags, now.ss_size);
    printf("change %d, frames %d\n", sigaltstack(&now, NULL), backtrace(frames, 32));
    burn_ms(10);
    if (signal == SIGUSR1)
        raise(SIGUSR2);
}

static KEPT void use_much(int signal)
{
    volatile char *block = alloca(1 << 20);

    for (int at = 1 << 20; at > 0; at -= 1024)
        block[at - 1] = (char)signal;
}

static void escape(int signal)
{
    siglongjmp(way_out, signal);
}

static KEPT int overflow(volatile int depth)
{
    volatile char *block = alloca(1 << 14);

    return depth < 0 ? 0 : overflow(depth + (*block = 1)) + *block;
}

static void alternate_stacks(void)
{
    volatile double kept = 1.5;

    handle(SIGUSR1, use_much, SA_ONSTACK, 0);
    raise(SIGUSR1);
    handle(SIGUSR1, show_place, SA_ONSTACK, 0);
    handle(SIGUSR2, show_place, SA_ONSTACK, 0);
    raise(SIGUSR1);
    printf("too small %d\n", sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = 100}, NULL));
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = STACK}, NULL);
    raise(SIGUSR1);
    handle(SIGUSR1, show_place, 0, 0);
    raise(SIGUSR1);
    handle(SIGSEGV, escape, SA_ONSTACK, 0);
    printf("caught %d %f\n", sigsetjmp(way_out, 1) ? 1 : overflow(0), kept);
    raise(SIGUSR2);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    raise(SIGUSR2);
}

/* Doors */

static void show_action(int signal, const char *door, int result)
{
    struct sigaction action;

    burn_ms(3);
    sigaction(signal, NULL, &action);
    printf("%d %s: %d, handler %d, flags %x, mask %lx, received %d, ", signal, door, result,
           action.sa_handler == count ? 2 : (int)(long)action.sa_handler, (unsigned)action.sa_flags,
           action.sa_mask.__val[0], received);
    show_mask("blocked");
}

#define SHOW(call) show_action(number, #call, (int)(call))

static void doors(void)
{
    static const int numbers[] = {SIGURG, SIGBUS, SIGUSR1, SIGKILL};

    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        int number = numbers[i], may_raise = number != SIGKILL;
        SHOW(sighold(number));
        SHOW(siggetmask());
        SHOW(sigset(number, count) == SIG_HOLD);
        SHOW(may_raise && raise(number));
        SHOW(sigset(number, SIG_HOLD) == count);
        SHOW(may_raise && raise(number));
        SHOW(sigrelse(number));
        SHOW(sysv_signal(number, count) == count);
        SHOW(may_raise && raise(number));
        SHOW(bsd_signal(number, count) == SIG_DFL);
        SHOW(siginterrupt(number, 1));
        SHOW(ssignal(number, count) == count);
        SHOW(sigblock(1 << (number - 1)));
        SHOW(may_raise && raise(number));
        SHOW(sigsetmask(0));
        SHOW(sigignore(number));
        SHOW(may_raise && raise(number));
        SHOW(signal(number, SIG_DFL) == SIG_IGN);
    }
}

static void reset_by_raw_calls(void)
{
    const unsigned long by_default[4] = {0};

    for (int signal = 1; signal < NSIG; signal++)
        printf("%ld", syscall(SYS_rt_sigaction, signal, by_default, NULL, sizeof(long)));
    burn_ms(30);
}

/* Masks */

static void meddle(int signal)
{
    show_mask("handler");
    block_all();
    burn_ms(5);
    received += signal > 0;
}

static void leave_masked(int signal)
{
    _longjmp(way_out, signal);
}

static void in_fiber(void)
{
    show_mask("fiber");
    swapcontext(&fiber, &home);
    show_mask("fiber again");
}

static void masks(void)
{
    sigset_t most, pending;

    for (int blocks_all = 0; blocks_all < 2; blocks_all++) {
        handle(SIGUSR1, meddle, 0, blocks_all);
        raise(SIGUSR1);
        show_mask("returned");
    }
    if (!sigsetjmp(way_out, 1)) {
        block_all();
        siglongjmp(way_out, 1);
    }
    show_mask("jumped");
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
    fiber.uc_link = &home;
    sigfillset(&fiber.uc_sigmask);
    makecontext(&fiber, in_fiber, 0);
    for (int i = 0; i < 2; i++) {
        swapcontext(&home, &fiber);
        show_mask("home");
    }
    handle(SIGUSR2, leave_masked, 0, 1);
    if (!_setjmp(way_out))
        raise(SIGUSR2);
    show_mask("left");
    handle(SIGUSR1, meddle, 0, 0);
    raise(SIGUSR1);
    sigfillset(&most);
    sigdelset(&most, SIGUSR1);
    sigsuspend(&most);
    burn_ms(20);
    sigpending(&pending);
    printf("pending %lx\n", pending.__val[0]);
    fflush(stdout);
    execlp("env", "env", "-i", "grep", "^Sig[BP]", "/proc/self/status", NULL);
}

/* Sleeps */

static int sleep_in(int way)
{
    struct epoll_event event;
    sigset_t none;
    sem_t never;

    sigemptyset(&none);
    sem_init(&never, 0, 0);
    long long end = clock_us(CLOCK_REALTIME) + 400000;
    switch (way) {
    case 0:
        return poll(NULL, 0, 400);
    case 1:
        return usleep(400000);
    case 2:
        return select(0, NULL, NULL, NULL, &(struct timeval){0, 400000});
    case 3:
        return ppoll(NULL, 0, &(struct timespec){0, 400000000}, &none);
    case 4:
        return epoll_pwait(epoll_create(1), &event, 1, 400, &none);
    default:
        sem_timedwait(&never, &(struct timespec){end / 1000000, end % 1000000 * 1000});
        return errno != ETIMEDOUT;
    }
}

static void await_sleep(pid_t child)
{
    char path[32], state = 0;

    snprintf(path, sizeof path, "/proc/%d/stat", child);
    while (state != 'S' && state != 'Z') {
        FILE *file = fopen(path, "r");
        CHECK(file && fscanf(file, "%*d %*s %c", &state) == 1 && !fclose(file));
    }
}

/* The last child has a handler, whose signal does have to end the sleep. */
static void ignored_urgent(void)
{
    enum { WAYS = 6 };
    pid_t children[WAYS + 1];
    int status;

    for (int way = 0; way <= WAYS; way++) {
        if ((children[way] = fork()) == 0) {
            handle(SIGUSR1, count, 0, 0);
            long long began = clock_us(CLOCK_MONOTONIC);
            _exit(way == WAYS ? -pause()
                              : sleep_in(way) || clock_us(CLOCK_MONOTONIC) - began < 399000);
        }
        await_sleep(children[way]);
        kill(children[way], SIGURG);
    }
    await_sleep(children[WAYS]);
    kill(children[WAYS], SIGUSR1);
    for (int way = 0; way <= WAYS; way++)
        printf("%d ", waitpid(children[way], &status, 0) > 0 ? status : -1);
}

/* Completions wake the thread, which then meets any tick that fell due before its sleep. */
static void beside_io_uring(void)
{
    static struct __kernel_timespec soon = {0, 100000};
    static struct pollfd silent[500];
    struct io_uring_params ring = {0};
    int descriptor = (int)syscall(SYS_io_uring_setup, 8, &ring), ends[2], failures = 0;

    CHECK(pipe(ends) == 0);
    for (int i = 0; i < 500; i++)
        silent[i] = (struct pollfd){ends[0], POLLIN, 0};
    char *queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    struct io_uring_sqe *request =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, IORING_OFF_SQES);
    for (int i = 0; descriptor >= 0 && i < 1500; i++) {
        *(unsigned *)(queues + ring.cq_off.head) = *(unsigned *)(queues + ring.cq_off.tail);
        *request =
            (struct io_uring_sqe){.opcode = IORING_OP_TIMEOUT, .addr = (__u64)&soon, .len = 1};
        ++*(volatile unsigned *)(queues + ring.sq_off.tail);
        syscall(SYS_io_uring_enter, descriptor, 1, 0, 0, NULL, 0);
        failures += (i % 2 ? poll(silent, 500, 1)
                           : ppoll(silent, 500, &(struct timespec){0, 300000}, NULL)) != 0;
    }
    printf("%d failures\n", failures);
}

/* Limits */

static volatile char selector;

static void on_system_call(int signal)
{
    selector = 0;
    received += signal > 0;
}

static KEPT void spin(void)
{
    for (volatile int i = 0; i < 30000000; i++)
        continue;
}

static void dispatch(void)
{
    enum { SET_DISPATCH = 59 };

    handle(SIGSYS, on_system_call, 0, 0);
    if (prctl(SET_DISPATCH, 1, 0, 0, &selector) == 0) {
        selector = 1;
        spin();
        getppid();
        prctl(SET_DISPATCH, 0, 0, 0, 0);
    }
    printf("trapped %d\n", received);
}

static void *idle(void *barrier)
{
    pthread_barrier_wait(barrier);
    pause();
    return NULL;
}

/* The queue is shared by all of a user's processes, so this needs a user of its own. */
static void full_queue(void)
{
    enum { THREADS = 80 };
    pthread_barrier_t barrier;
    pthread_t thread;
    timer_t timer;
    int timers = 0, signals = 0;

    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&thread, NULL, idle, &barrier) == 0);
    pthread_barrier_wait(&barrier);
    while (timers < 60 && timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0)
        timers++;
    block_all();
    while (signals < 4 && pthread_sigqueue(pthread_self(), SIGRTMIN, (union sigval){0}) == 0)
        signals++;
    burn_ms(30);
    printf("%d timers, %d signals\n", timers, signals);
}

PLAY(SCENE(small_stacks), SCENE(alternate_stacks), SCENE(doors), SCENE(reset_by_raw_calls),
     SCENE(masks), SCENE(ignored_urgent), SCENE(beside_io_uring), SCENE(dispatch),
     SCENE(full_queue))
