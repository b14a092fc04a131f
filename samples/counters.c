/* Walks a table twice, and counts the events of each walk. The first one takes the page faults.
 * With KPRF_COUNTERS=page-faults, the profile shows the same for each function. */
#include <inttypes.h>
#include <kprf.h>
#include <stdio.h>

#define TABLE_SIZE (4 << 20)
#define NOINLINE __attribute__((noinline))

static volatile char table[TABLE_SIZE];

static NOINLINE void fill(void)
{
    for (size_t i = 0; i < TABLE_SIZE; i++)
        table[i] = 1;
}

static NOINLINE void update(void)
{
    for (size_t i = 0; i < TABLE_SIZE; i++)
        table[i] = (char)(table[i] + 1);
}

static void print_event(kprf_counters *set, const char *walk, enum kprf_counter event)
{
    struct kprf_reading reading;

    printf("%s, %s: ", walk, kprf_counter_name(event));
    if (kprf_counters_read(set, event, &reading) == 0)
        printf("%s%" PRIu64 "\n", reading.estimated ? "about " : "", reading.value);
    else
        printf("n/a (%s)\n", kprf_last_error());
}

static void measure(kprf_counters *set, const char *name, void (*walk)(void))
{
    kprf_counters_reset(set);
    kprf_counters_start(set);
    walk();
    kprf_counters_stop(set);
    print_event(set, name, KPRF_PAGE_FAULTS);
    print_event(set, name, KPRF_CYCLES);
}

int main(void)
{
    kprf_counters *set = kprf_counters_open(KPRF_PAGE_FAULTS | KPRF_CYCLES);

    measure(set, "fill", fill);
    measure(set, "update", update);
    kprf_counters_close(set);
    return 0;
}
