/* Uses kprf.h's calls for the profile, threads and regions. Valid as C and as C++. */
#include "stopwatch.h"

#include <errno.h>
#include <kprf.h>

#ifdef __cplusplus
extern "C" {
#endif

static jmp_buf landing;
static pthread_barrier_t both;
static int is_over;

LEAF(before);
LEAF(during);
LEAF(after);

NOINLINE void restarter(void)
{
    kprf_start();
    after();
}

NOINLINE void stop_and_start(void)
{
    long start = now(), running = spin_for(5 * MILLISECOND);

    before();
    kprf_stop();
    kprf_stop();
    during();
    long stopped = spin_for(40 * MILLISECOND);
    restarter();
    before();
    running += spin_for(5 * MILLISECOND);
    bounds("stop_and_start", running, now() - start - stopped);
}

NOINLINE void reset(void)
{
    before();
    after();
    spin_for(40 * MILLISECOND);
    long start = now();
    kprf_reset();
    after();
    long spent = spin_for(5 * MILLISECOND);
    bounds("reset", spent, now() - start);
}

NOINLINE void *follower(void *unused)
{
    for (int phase = 0; phase < 4; phase++) {
        pthread_barrier_wait(&both);
        for (int i = 0; i < 1 << phase; i++)
            during();
        pthread_barrier_wait(&both);
    }
    return unused;
}

NOINLINE void steer_another_thread(void)
{
    void (*const orders[])(void) = {kprf_start, kprf_reset, kprf_stop, kprf_start};
    pthread_t thread;

    pthread_barrier_init(&both, NULL, 2);
    pthread_create(&thread, NULL, follower, NULL);
    for (int phase = 0; phase < 4; phase++) {
        orders[phase]();
        pthread_barrier_wait(&both);
        pthread_barrier_wait(&both);
    }
    pthread_join(thread, NULL);
}

NOINLINE void *busy(void *unused)
{
    pthread_barrier_wait(&both);
    while (!__atomic_load_n(&is_over, __ATOMIC_RELAXED))
        during();
    return unused;
}

UNSEEN pthread_t start_busy_thread(void)
{
    pthread_t thread;

    pthread_barrier_init(&both, NULL, 2);
    pthread_create(&thread, NULL, busy, NULL);
    pthread_barrier_wait(&both);
    return thread;
}

UNSEEN void stop_busy_thread(pthread_t thread)
{
    __atomic_store_n(&is_over, 1, __ATOMIC_RELAXED);
    pthread_join(thread, NULL);
}

NOINLINE void terminate(void)
{
    pthread_t thread = start_busy_thread();

    before();
    kprf_terminate();
    kprf_terminate();
    kprf_start();
    kprf_reset();
    after();
    stop_busy_thread(thread);
    printf("%d\n", kprf_initialize() != 0 && *kprf_last_error());
    fflush(stdout);
    _exit(0);
}

NOINLINE void dump(void)
{
    pthread_t thread = start_busy_thread();
    char path[32];

    for (int i = 1; i <= 20; i++) {
        before();
        snprintf(path, sizeof path, "dump%d", i);
        if (kprf_dump(path) != 0)
            abort();
    }
    stop_busy_thread(thread);
    errno = EDOM;
    int error = kprf_dump("missing/dump"), kept = errno;
    printf("%d %d %s\n", error == ENOENT, kept == EDOM, kprf_last_error());
    printf("%d %d %d\n", kprf_dump(NULL) != 0, kprf_dump(".") != 0, kprf_dump("/dev/null") != 0);
}

/* No order may upset a thread that is in its hooks. */
NOINLINE void churn(void)
{
    pthread_t thread = start_busy_thread();

    for (int i = 0; i < 2000; i++) {
        kprf_stop();
        kprf_reset();
        kprf_start();
    }
    after();
    stop_busy_thread(thread);
}

NOINLINE void *napper(void *unused)
{
    kprf_thread_name("a name that is longer than the kernel's");
    kprf_thread_resume();
    long start = now(), awake = spin_for(5 * MILLISECOND);
    kprf_thread_suspend();
    kprf_thread_suspend();
    kprf_thread_resume();
    during();
    long asleep = sleep_for(40 * MILLISECOND);
    kprf_thread_resume();
    before();
    bounds("sleep_ns", asleep, now() - start - awake);
    kprf_thread_end();
    bounds("napper", awake, now() - start - asleep);
    after();
    sleep_for(40 * MILLISECOND);
    return unused;
}

NOINLINE void thread_calls(void)
{
    run_thread(napper, NULL);
}

NOINLINE void leaves_open(void)
{
    kprf_region_begin("left open");
    during();
}

NOINLINE void jumps_out(void)
{
    kprf_region_begin("jumped from");
    longjmp(landing, 1);
}

static KPRF_NO_INSTRUMENT void hidden(void)
{
    before();
}

NOINLINE void regions(void)
{
    char name[16];

    for (int i = 0; i < 6; i++) {
        snprintf(name, sizeof name, "phase %d", i % 2);
        kprf_region_begin(name);
        {
            KPRF_REGION("scoped");
            during();
        }
        after();
        kprf_region_end();
    }
    long start = now();
    kprf_region_begin("timed");
    long spent = spin_for(10 * MILLISECOND);
    kprf_region_end();
    bounds("timed", spent, now() - start);
    leaves_open();
    if (!setjmp(landing))
        jumps_out();
    kprf_region_end();
    hidden();
}

#ifdef __cplusplus
}
#endif

MAIN_WITH_SCENES(SCENE(stop_and_start), SCENE(reset), SCENE(steer_another_thread), SCENE(terminate),
                 SCENE(dump), SCENE(churn), SCENE(thread_calls), SCENE(regions))
