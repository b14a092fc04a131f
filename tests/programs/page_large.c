/* Usage: page_large REGIONS CALLS. After one slow call, it enters that many regions, each with a
 * name of its own, and makes that many short calls. */
#include <kprf.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define MOST_REGIONS 100000

static char names[MOST_REGIONS][32];
static volatile long sink;

NOINLINE void slowest(void)
{
    usleep(50000);
    sink++;
}

NOINLINE void brief(void)
{
    sink++;
}

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    slowest();
    for (long i = 0, regions = atol(words[1]); i < regions && i < MOST_REGIONS; i++) {
        snprintf(names[i], sizeof names[i], "region %ld", i);
        kprf_region_begin(names[i]);
        kprf_region_end();
    }
    for (long i = 0, calls = atol(words[2]); i < calls; i++)
        brief();
    return 0;
}
