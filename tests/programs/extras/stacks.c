/* Scenes for sampled stacks and for the fast sampler. It is a plain program, to be preloaded. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenes.h"

static volatile sig_atomic_t received;

static KEPT void burn(long long ms)
{
    burn_ms(ms);
}

static KEPT void light_work(void)
{
    burn(50);
}

static KEPT void heavy_work(void)
{
    burn(150);
}

static KEPT int compare(const void *left, const void *right)
{
    burn(100);
    return left < right;
}

static KEPT void on_signal(int signal)
{
    received++;
    if (signal == SIGUSR1)
        burn(100);
}

static KEPT void callers(void)
{
    char pair[2] = {0};

    light_work();
    heavy_work();
    qsort(pair, 2, 1, compare);
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
}

static KEPT void dive(int depth)
{
    if (depth)
        dive(depth - 1);
    else
        burn(100);
}

static KEPT void deep(void)
{
    dive(300);
    dive(20000);
}

static KEPT void read_zeros(void)
{
    static char block[1 << 20];
    int zeros = open("/dev/zero", O_RDONLY);

    for (long long end = clock_us(CLOCK_THREAD_CPUTIME_ID) + 200000;
         clock_us(CLOCK_THREAD_CPUTIME_ID) < end;)
        CHECK(read(zeros, block, sizeof block) > 0);
}

static KEPT void touch_pages(void)
{
    enum { SIZE = 1 << 20, PAGE = 4096 };
    volatile char *block = mmap(NULL, SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    for (long long end = clock_us(CLOCK_THREAD_CPUTIME_ID) + 200000;
         clock_us(CLOCK_THREAD_CPUTIME_ID) < end;) {
        for (size_t at = 0; at < SIZE; at += PAGE)
            block[at] = 1;
        madvise((void *)block, SIZE, MADV_DONTNEED);
    }
}

static KEPT void kernel_time(void)
{
    read_zeros();
    heavy_work();
    touch_pages();
}

/* How many perf events the process has mapped. */
static int events(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    int count = 0;

    while (fgets(line, sizeof line, maps))
        count += strstr(line, "[perf_event]") != NULL;
    fclose(maps);
    return count;
}

/* Works, or only sleeps, until there are so many events. Ticks open and close them. */
static int await_events(int wanted, int sleeps)
{
    for (int round = 0; round < 200 && events() != wanted; round++) {
        for (int i = 0; i < sleeps; i++)
            usleep(1);
        burn(1);
    }
    return events();
}

static void *work_until_sampled(void *count)
{
    *(int *)count = await_events(3, 0);
    return NULL;
}

/* Prints the events that are open: when busy, with a second thread, once that has ended, and after
 * many sleeps. One is always there, and idle. */
static void event_life(void)
{
    int first_free = dup(0), with_thread;
    pthread_t thread;

    close(first_free);
    printf("%d", await_events(2, 0));
    CHECK(dup(0) == first_free);
    CHECK(!pthread_create(&thread, NULL, work_until_sampled, &with_thread));
    CHECK(!pthread_join(thread, NULL));
    printf(" %d %d", with_thread, events());
    printf(" %d\n", await_events(1, 100));
}

static void naps_between_work(void)
{
    const struct timespec moment = {0, 1000};

    for (int i = 0; i < 1000; i++) {
        burn_us(250);
        errno = EDOM;
        CHECK((i % 2 ? nanosleep(&moment, NULL) : ppoll(NULL, 0, &moment, NULL)) == 0);
        CHECK(errno == EDOM);
    }
}

static void own_handler(void)
{
    sigset_t urgent;

    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    burn(20);
    CHECK(signal(SIGURG, on_signal) == SIG_DFL);
    burn(50);
    raise(SIGURG);
    CHECK(received == 1);
    sigprocmask(SIG_BLOCK, &urgent, NULL);
    burn(20);
    raise(SIGURG);
    CHECK(received == 1);
    sigprocmask(SIG_UNBLOCK, &urgent, NULL);
    heavy_work();
    CHECK(signal(SIGURG, SIG_DFL) == on_signal && received == 2);
}

static void forks(void)
{
    int status;

    light_work();
    if (fork() == 0) {
        heavy_work();
        execlp("env", "env", "-i", "sleep", "0.05", NULL);
    }
    CHECK(wait(&status) > 0 && status == 0);
}

static KEPT void plugin(void)
{
    void *library = dlopen("libm.so.6", RTLD_NOW);
    double (*gamma_of)(double) = (double (*)(double))dlsym(library, "tgamma");

    for (long long end = clock_us(CLOCK_THREAD_CPUTIME_ID) + 100000;
         clock_us(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 10000; i++)
            gamma_of(i / 100.0 + 0.5);
}

PLAY(SCENE(callers), SCENE(deep), SCENE(kernel_time), SCENE(event_life), SCENE(naps_between_work),
     SCENE(own_handler), SCENE(forks), SCENE(plugin))
