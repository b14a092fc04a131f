/* Does all that takes the runtime off its quick paths, with 1 KB of stack to spare. */
#include <alloca.h>
#include <kprf.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "scenes.h"

enum { SPARE = 1024, STACK = 1 << 16, PAINT = 0x5a, LEAVES = 30000 };

static _Alignas(4096) unsigned char memory[2 * STACK];
static unsigned char *const stack = memory + STACK;
static volatile long sink;
static ucontext_t home, fiber, other;
static sigjmp_buf way_out;
static void (*volatile deed)(void);

static KEPT double leaf(double value)
{
    return sink++, value + 1;
}

static KEPT double by_tail_call(double value)
{
    return leaf(value);
}

static KEPT void calls(void)
{
    double sum = 0;

    for (int i = 0; i < LEAVES; i++)
        sum = by_tail_call(sum);
    CHECK(sum == LEAVES);
}

static KEPT void waits(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static int ends[2];
    static char byte;

    usleep(100);
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    CHECK(pipe(ends) == 0 && write(ends[1], "", 1) == 1 && read(ends[0], &byte, 1) == 1);
    close(ends[0]);
    close(ends[1]);
}

static KEPT void jump_out(void)
{
    siglongjmp(way_out, 1);
}

static KEPT void jumps(void)
{
    if (!sigsetjmp(way_out, 0))
        jump_out();
}

static KEPT void switches(void)
{
    static volatile int is_back;

    is_back = 0;
    getcontext(&other);
    if (!is_back++)
        swapcontext(&fiber, &other);
}

static KEPT void regions(void)
{
    kprf_region_begin("region");
    kprf_label("label");
    kprf_region_end();
}

static KEPT void controls(void)
{
    kprf_stop();
    kprf_start();
    kprf_thread_suspend();
    kprf_thread_resume();
    kprf_thread_name("cramped");
    (void)kprf_dump("dumped");
}

static KEPT void allocations(void)
{
    static void *volatile block;

    block = malloc(24);
    free(block);
}

static KEPT void signals(void)
{
    static sigset_t none;

    signal(SIGUSR2, SIG_IGN);
    sigprocmask(SIG_BLOCK, &none, NULL);
}

static KEPT void exits(void)
{
    pid_t child = fork();

    if (child == 0)
        _exit(memory[STACK - 1] != PAINT);
    CHECK(waitpid(child, NULL, 0) == child);
}

static KEPT void at_the_bottom(int unused)
{
    volatile char *filler = alloca((size_t)((unsigned char *)&unused - stack) - SPARE);

    *filler = 0;
    deed();
    *filler = 0;
}

static void *in_thread(void *unused)
{
    at_the_bottom(0);
    return unused;
}

static void on_thread(void)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, STACK);
    CHECK(!pthread_create(&thread, &attributes, in_thread, NULL));
    pthread_join(thread, NULL);
}

static void on_fiber(void)
{
    ucontext_t start;

    getcontext(&start);
    start.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
    start.uc_link = &home;
    makecontext(&start, (void (*)(void))at_the_bottom, 1, 0);
    swapcontext(&home, &start);
}

static void on_alternate_stack(void)
{
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = STACK}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = at_the_bottom, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

#define NAMED(function)     \
    {                       \
#function, function \
    }

static void small_stacks(void)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } places[] = {NAMED(on_fiber), NAMED(on_alternate_stack), NAMED(on_thread)},
      deeds[] = {NAMED(calls),       NAMED(waits),   NAMED(jumps), NAMED(switches), NAMED(regions),
                 NAMED(allocations), NAMED(signals), NAMED(exits), NAMED(controls)};

    /* libc's own first allocation takes much more. */
    allocations();
    for (size_t p = 0; p < sizeof places / sizeof *places; p++) {
        for (size_t d = 0; d < sizeof deeds / sizeof *deeds; d++) {
            size_t intact = 0;
            memset(memory, PAINT, STACK);
            deed = deeds[d].run;
            places[p].run();
            while (intact < STACK && memory[intact] == PAINT)
                intact++;
            if (intact < STACK)
                printf("%s %s: %zu too many\n", deeds[d].name, places[p].name, STACK - intact);
        }
    }
}

static uintptr_t home_frame;
static volatile long handled, strays;

static KEPT void on_alarm(int signal)
{
    strays += home_frame - (uintptr_t)&signal > STACK;
    kprf_region_begin("inner"); /* NOLINT(bugprone-signal-handler) */
    kprf_region_end();          /* NOLINT(bugprone-signal-handler) */
    if (++handled % 2)
        siglongjmp(way_out, 1);
}

static long mapped_pages(void)
{
    FILE *file = fopen("/proc/self/statm", "r");
    long pages = 0;

    CHECK(file && fscanf(file, "%ld", &pages) == 1);
    fclose(file);
    return pages;
}

/* Regions have no quick path, so most of these signals interrupt the slow one. */
static void handlers(void)
{
    enum { SIGNALS = 2000 };
    long before = mapped_pages();

    home_frame = (uintptr_t)__builtin_frame_address(0);
    signal(SIGALRM, on_alarm);
    if (!sigsetjmp(way_out, 1))
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    while (handled < SIGNALS)
        regions();
    signal(SIGALRM, SIG_IGN);
    if (strays || mapped_pages() - before > 1024)
        printf("%ld strays, %ld pages\n", strays, mapped_pages() - before);
}

PLAY(SCENE(small_stacks), SCENE(handlers))
