/* Small scenes for the timeline. usage: scenes NAME */
#define _GNU_SOURCE
#include <kprf.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))
#define UNSEEN __attribute__((no_instrument_function))
#define LEAF(name)                   \
    FRAME void name(void)            \
    {                                \
        __asm__ volatile("#" #name); \
    }

LEAF(before)
LEAF(during)
LEAF(after)
LEAF(tiny)

FRAME void doze(long ms)
{
    nanosleep(&(struct timespec){0, ms * 1000000}, NULL);
    __asm__ volatile("");
}

UNSEEN static long long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

FRAME void pausing(void)
{
    before();
    kprf_stop();
    during();
    kprf_start();
    after();
}

FRAME void resetting(void)
{
    before();
    doze(30);
    kprf_reset();
    after();
}

FRAME void regions(void)
{
    kprf_region_begin("load </script> \"a\"\n");
    during();
    kprf_region_end();
}

/* Prints the clock before and after the child's call. */
FRAME void forking(void)
{
    before();
    doze(20);
    long long start = now();
    if (fork() == 0) {
        during();
        exit(0);
    }
    wait(NULL);
    printf("%lld %lld\n", start, now());
    after();
}

FRAME void *worker(void *calls)
{
    for (long i = 0; i < (long)calls; i++)
        tiny();
    return NULL;
}

FRAME void churning(void)
{
    for (long i = 0; i < 600; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, worker, (void *)(i % 2 ? 400L : 3L));
        pthread_join(thread, NULL);
    }
}

static pthread_barrier_t all_there;

FRAME void *staying_worker(void *calls)
{
    worker(calls);
    pthread_barrier_wait(&all_there);
    return NULL;
}

FRAME void crowding(void)
{
    pthread_t threads[12];

    pthread_barrier_init(&all_there, NULL, 12);
    for (int i = 0; i < 12; i++)
        pthread_create(&threads[i], NULL, staying_worker, (void *)20000L);
    for (int i = 0; i < 12; i++)
        pthread_join(threads[i], NULL);
}

static ucontext_t scheduler, task;

FRAME void task_request(void)
{
    doze(30);
    swapcontext(&task, &scheduler);
    doze(20);
    after();
}

FRAME void switching(void)
{
    static char stack[1 << 16];

    getcontext(&task);
    task.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    task.uc_link = &scheduler;
    makecontext(&task, task_request, 0);
    swapcontext(&scheduler, &task);
    during();
    swapcontext(&scheduler, &task);
    worker((void *)5000L);
}

FRAME void steady_request(long us)
{
    for (long long end = now() + us * 1000; now() < end;)
        ;
}

/* Far more slow calls than are kept, with the slowest early on. */
FRAME void overflowing(void)
{
    for (long i = 0; i < 2000; i++) {
        steady_request(i == 50 ? 100000 : 30);
        worker((void *)20L);
    }
}

FRAME void busy_request(long number)
{
    steady_request(700);
    steady_request(700);
    if (number == 150)
        doze(100);
    after();
}

/* Each request sees a reading of the CPU clock, and a late one blocks. */
FRAME void reading(void)
{
    for (long i = 0; i < 160; i++)
        busy_request(i);
}

FRAME void stuck_request(int is_stuck)
{
    before();
    if (is_stuck) {
        puts("stuck");
        fflush(stdout);
        getchar();
    }
    after();
}

FRAME void hanging(void)
{
    for (int i = 0; i < 100; i++)
        stuck_request(i == 99);
}

FRAME void crashing(void)
{
    before();
    during();
    *(volatile int *)NULL = 0; /* NOLINT(clang-analyzer-core.NullDereference) */
}

/* In `light`, tiny() turns count-only while this call is open. */
FRAME void warming(void)
{
    before();
    worker((void *)300000L);
    doze(20);
    after();
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"pausing", pausing},     {"resetting", resetting},     {"regions", regions},
                  {"forking", forking},     {"churning", churning},       {"crowding", crowding},
                  {"switching", switching}, {"overflowing", overflowing}, {"hanging", hanging},
                  {"crashing", crashing},   {"warming", warming},         {"reading", reading}};

    for (size_t i = 0; count > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(words[1], scenes[i].name) == 0)
            scenes[i].play();
    return 0;
}
