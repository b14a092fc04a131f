/* Scenes for traps on the empty functions that an allocator calls. */
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "scenes.h"

#define NOTIFIER KEPT KPRF_NO_INSTRUMENT

static volatile sig_atomic_t received;

NOTIFIER void notify_object(const void *block, size_t size)
{
    __asm__ volatile("" : : "r"(block), "r"(size));
}

static NOTIFIER void notify_buffer(int a, int b, int c, int d, int e, size_t size)
{
    __asm__ volatile("" : : "r"(a + b + c + d + e), "r"(size));
}

static KEPT void *make_objects(void *unused)
{
    for (int i = 0; i < 100; i++)
        notify_object(&i, 48);
    return unused;
}

static KEPT void make_buffers(void)
{
    for (int i = 0; i < 10; i++)
        notify_buffer(1, 2, 3, 4, 5, 200000);
}

static void two_kinds(void)
{
    char code[8];

    memcpy(code, (const void *)notify_object, sizeof code);
    kprf_trap *objects = kprf_trap_symbol("notify_o", 2);
    CHECK(objects && kprf_trap_address((uintptr_t)notify_buffer, 6, "buffers"));
    make_objects(NULL);
    make_buffers();
    kprf_trap_disarm(objects);
    CHECK(memcmp(code, (const void *)notify_object, sizeof code) == 0);
    make_objects(NULL);
    CHECK(kprf_trap_symbol("notify_object", 2));
    make_objects(NULL);
}

static void *block_all_and_make(void *semaphore)
{
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    make_objects(NULL);
    if (semaphore && sem_post(semaphore) == 0)
        pause();
    return NULL;
}

static void masked_threads(void)
{
    pthread_t threads[4];

    block_all_and_make(NULL);
    CHECK(kprf_trap_symbol("notify_object", 2));
    make_objects(NULL);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, block_all_and_make, NULL) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

#define CHECK_REFUSED(call, cause) CHECK(!(call) && strstr(kprf_last_error(), cause))

static void refusals(void)
{
    pthread_t thread;
    sem_t is_masked;

    CHECK_REFUSED(kprf_trap_symbol("no_such_thing", 1), "no function");
    CHECK_REFUSED(kprf_trap_symbol("notify_", 1), "several");
    CHECK_REFUSED(kprf_trap_symbol("notify_object", 0), "1 to 6");
    CHECK_REFUSED(kprf_trap_address((uintptr_t)&received, 1, NULL), "not in the code");
    sem_init(&is_masked, 0, 0);
    CHECK(pthread_create(&thread, NULL, block_all_and_make, &is_masked) == 0);
    CHECK(sem_wait(&is_masked) == 0);
    CHECK_REFUSED(kprf_trap_symbol("notify_object", 2), "blocks SIGTRAP");
}

static void count_signal(int signal)
{
    received += signal == SIGTRAP;
}

static void count_twice(int signal)
{
    received += 2 * (signal == SIGTRAP);
}

static void other_signals(void)
{
    signal(SIGTRAP, count_signal);
    CHECK(kprf_trap_symbol("notify_object", 2));
    CHECK_REFUSED(kprf_trap_symbol("notify_object", 2), "already");
    raise(SIGTRAP);
    CHECK(signal(SIGTRAP, count_twice) == count_signal);
    raise(SIGTRAP);
    make_objects(NULL);
    CHECK(received == 3);
    signal(SIGTRAP, SIG_DFL);
    make_objects(NULL);
    raise(SIGTRAP);
}

static void allocate_in_handler(int signal)
{
    notify_object(&signal, 48);
    if (signal == SIGTRAP && received++ == 0)
        CHECK(raise(SIGTRAP) == 0 && received == 1); /* NOLINT(bugprone-signal-handler) */
}

/* Each of these would find SIGTRAP blocked. */
static void blocked_traps(void)
{
    unsigned long raw[4];
    sigset_t most;

    CHECK(kprf_trap_symbol("notify_object", 2));
    signal(SIGTRAP, allocate_in_handler);
    raise(SIGTRAP);
    CHECK(received == 2);
    signal(SIGUSR1, allocate_in_handler);
    CHECK(syscall(SYS_rt_sigaction, SIGUSR1, NULL, raw, sizeof *raw) == 0);
    raw[3] = ~0UL;
    CHECK(syscall(SYS_rt_sigaction, SIGUSR2, raw, NULL, sizeof *raw) == 0);
    raise(SIGUSR2);
    sigfillset(&most);
    sigprocmask(SIG_BLOCK, &most, NULL);
    sigdelset(&most, SIGUSR1);
    raise(SIGUSR1);
    sigsuspend(&most);
    raise(SIGUSR1);
    ppoll(NULL, 0, NULL, &most);
}

PLAY(SCENE(blocked_traps), SCENE(two_kinds), SCENE(masked_threads), SCENE(refusals),
     SCENE(other_signals))
