/* Scenes that move between CPUs 0 and 1, for pretend_pmu; and one whose profile is written back. */
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include "scenes.h"

static KPRF_NO_INSTRUMENT void touch_on(size_t cpu)
{
    size_t page = (size_t)getpagesize();
    char *pages =
        mmap(NULL, 1000 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cpu_set_t only;

    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    CHECK(pages != MAP_FAILED && sched_setaffinity(0, sizeof only, &only) == 0);
    madvise(pages, 1000 * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < 1000; i++)
        ((volatile char *)pages)[i * page] = 1;
}

static KEPT void on_first(void)
{
    touch_on(0);
}

static KEPT void on_second(void)
{
    touch_on(1);
}

static void on_both(void)
{
    on_first();
    on_second();
}

static void set(void)
{
    kprf_counters *set = kprf_counters_open(KPRF_CYCLES | KPRF_PAGE_FAULTS);
    struct kprf_reading reading = {0};

    kprf_counters_start(set);
    on_first();
    CHECK(kprf_counters_read(set, KPRF_CYCLES, &reading) != 0);
    puts(kprf_last_error());
    CHECK(kprf_counters_read(set, KPRF_PAGE_FAULTS, &reading) == 0);
    CHECK(reading.value >= 1000 && reading.value < 1100 && !reading.estimated);
    on_second();
    CHECK(kprf_counters_read(set, KPRF_CYCLES, &reading) == 0 && reading.estimated);
}

static void has_events(void)
{
    exit(!(kprf_counters_available() & KPRF_CYCLES));
}

static KEPT void idle(void)
{
    __asm__ volatile("");
}

/* After each flush, the next write to a page of the profile is a fault. */
static void written_back(void)
{
    FILE *profile = fopen(getenv("KPRF_FILE"), "r");

    for (int i = 0; i < 20; i++) {
        CHECK(profile && fdatasync(fileno(profile)) == 0);
        idle();
    }
}

PLAY(SCENE(on_first), SCENE(on_both), SCENE(set), SCENE(has_events), SCENE(written_back))
