/* Handles 100,000 quick requests, of which one stalls. Sums hide it, and the slow view shows that
 * it waited in reload_config. */
#include <stdio.h>
#include <unistd.h>

#define REQUESTS 100000
#define STALE_REQUEST 61234
#define NOINLINE __attribute__((noinline))

static volatile int work_done;

NOINLINE static void parse_field(void)
{
    work_done++;
}

/* Stands for a read from a slow server. */
NOINLINE static void reload_config(void)
{
    usleep(30000);
}

NOINLINE static void reply(void)
{
    work_done++;
}

NOINLINE static void handle_request(int number)
{
    for (int field = 0; field < 3; field++)
        parse_field();
    if (number == STALE_REQUEST)
        reload_config();
    reply();
}

int main(void)
{
    for (int number = 0; number < REQUESTS; number++)
        handle_request(number);
    printf("%d requests\n", REQUESTS);
    return 0;
}
