/* Scenes with known numbers of page faults and context switches. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenes.h"

/* Each of its pages takes one fault. */
UNSEEN char *fresh_memory(size_t size)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(memory != MAP_FAILED);
    madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

static KEPT void touch(void)
{
    size_t page = (size_t)getpagesize();
    char *pages = fresh_memory(1000 * page);

    for (size_t i = 0; i < 1000; i++)
        ((volatile char *)pages)[i * page] = 1;
}

static KEPT void doze(void)
{
    for (int i = 0; i < 50; i++)
        usleep(200);
}

static KEPT void left(int depth);

static KEPT void right(int depth)
{
    if (depth > 0)
        left(depth);
}

/* Thousands of new paths, for which the profiler takes faults of its own. */
static KEPT void left(int depth)
{
    if (depth > 0) {
        left(depth - 1);
        right(depth - 1);
    }
}

static KEPT void known(void)
{
    touch();
    doze();
    left(13);
}

static void *touch_in_thread(void *unused)
{
    touch();
    return unused;
}

static void thread_and_child(void)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, touch_in_thread, NULL) == 0);
    pthread_join(thread, NULL);
    pid_t child = fork();
    touch();
    CHECK(child == 0 || wait(NULL) == child);
}

static void closes_descriptors(void)
{
    char byte = 0;
    int ends[2];

    touch();
    closefrom(3);
    CHECK(pipe(ends) == 0 && ends[0] == 3 && dup2(3, 256) == 256 && write(4, "x", 1) == 1);
    doze();
    touch();
    CHECK(read(256, &byte, 1) == 1 && byte == 'x');
}

static pthread_barrier_t barrier;

static KEPT void *gather(void *unused)
{
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

/* For a limit of 100 descriptors. */
static void crowd(void)
{
    pthread_t threads[100];

    pthread_barrier_init(&barrier, NULL, 101);
    for (int i = 0; i < 100; i++)
        CHECK(pthread_create(&threads[i], NULL, gather, NULL) == 0);
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < 70; i++)
        CHECK(dup(0) >= 0);
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < 100; i++)
        pthread_join(threads[i], NULL);
}

static uint64_t value_of(kprf_counters *set, enum kprf_counter event)
{
    struct kprf_reading reading = {0};

    CHECK(kprf_counters_read(set, event, &reading) == 0);
    return reading.value;
}

/* Another thread gets the right count or an error, never its own count. */
static void *read_from_afar(void *set)
{
    struct kprf_reading reading = {0};

    CHECK(kprf_counters_read(set, KPRF_PAGE_FAULTS, &reading) != 0 ||
          (reading.value >= 1000 && reading.value < 1100));
    return NULL;
}

static void print_refusals(kprf_counters *set)
{
    struct kprf_reading reading = {77, 0};

    for (unsigned event = 1; event & KPRF_ALL_COUNTERS; event <<= 1) {
        if (kprf_counters_granted(set) & event)
            continue;
        CHECK(kprf_counters_read(set, event, &reading) != 0 && reading.value == 77);
        printf("%s: %s\n", kprf_counter_name(event), kprf_last_error());
    }
}

static void set(void)
{
    kprf_counters *set = kprf_counters_open(KPRF_ALL_COUNTERS);
    pthread_t thread;

    CHECK((kprf_counters_granted(set) & ~kprf_counters_available()) == 0);
    print_refusals(set);
    touch();
    CHECK(value_of(set, KPRF_PAGE_FAULTS) == 0);
    for (int i = 0; i < 2; i++) {
        kprf_counters_start(set);
        touch();
        doze();
        kprf_counters_stop(set);
        touch();
    }
    CHECK(value_of(set, KPRF_PAGE_FAULTS) >= 2000 && value_of(set, KPRF_PAGE_FAULTS) <= 2040);
    CHECK(value_of(set, KPRF_CONTEXT_SWITCHES) >= 100);
    kprf_counters_reset(set);
    CHECK(value_of(set, KPRF_PAGE_FAULTS) == 0);
    kprf_counters_start(set);
    touch();
    CHECK(pthread_create(&thread, NULL, read_from_afar, set) == 0);
    pthread_join(thread, NULL);
    CHECK(value_of(set, KPRF_PAGE_FAULTS) >= 1000 && value_of(set, KPRF_PAGE_FAULTS) < 1100);
    kprf_counters_close(set);
    CHECK(fcntl(256, F_GETFD) < 0);
}

static KEPT void compute(void)
{
    for (volatile int i = 0; i < 10000000; i++)
        continue;
}

static KEPT void touch_one(volatile char *byte)
{
    *byte = 1;
}

/* Its caller's call gets the stub, so its own code changes only if its exit is silenced. */
static KEPT void touch_often(void)
{
    size_t page = (size_t)getpagesize();
    char before[24], *pages = fresh_memory(5000 * page);

    memcpy(before, (const void *)touch_one, sizeof before);
    for (size_t i = 0; i < 100000; i++)
        touch_one(pages + i / 20 * page);
    puts(memcmp(before, (const void *)touch_one, sizeof before) ? "changed" : "same");
}

static void has_pmu(void)
{
    exit((~kprf_counters_available() & (KPRF_CYCLES | KPRF_INSTRUCTIONS)) != 0);
}

PLAY(SCENE(known), SCENE(thread_and_child), SCENE(closes_descriptors), SCENE(crowd), SCENE(set),
     SCENE(compute), SCENE(touch_often), SCENE(has_pmu))
