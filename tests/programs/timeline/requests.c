/* A server in small: among many quick requests, a few stall in a rare helper.
 * usage: requests COUNT [WORD]...
 *   idle   a second thread sleeps, and a third waits for work, longer than any stall
 *   spin   one more request stalls, computing
 *   flood  the first stall goes on to make 100,000 quick calls
 *   kill   ends by SIGKILL
 *   dump   writes dump.kPrf2 at the end */
#define _GNU_SOURCE
#include <kprf.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FRAME __attribute__((noinline))
#define UNSEEN __attribute__((no_instrument_function, always_inline)) static inline

static volatile long sink;
static char **words;
static int spins, floods;

UNSEEN int has(const char *word)
{
    for (char **at = words; *at; at++)
        if (strcmp(*at, word) == 0)
            return 1;
    return 0;
}

UNSEEN void sleep_ms(long ms)
{
    nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
    sink++;
}

FRAME void parse(long number)
{
    sink += number;
}

FRAME void reply(void)
{
    sink++;
}

FRAME void rare_helper(void)
{
    sleep_ms(300);
}

FRAME void rare_spinner(void)
{
    struct timespec now, start;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < 20000000);
}

FRAME void handle_request(long number)
{
    for (int i = 0; i < 3; i++)
        parse(number);
    if (number == 1234)
        rare_helper();
    for (int i = 0; number == 1234 && floods && i < 100000; i++)
        parse(number);
    if (number == 5678 && spins)
        rare_spinner();
    reply();
    sink++;
}

FRAME void serve(long count)
{
    for (long number = 0; number < count; number++)
        handle_request(number);
    sink++;
}

FRAME void nap(void)
{
    sleep_ms(350);
}

FRAME void await_work(void)
{
    poll(NULL, 0, 350);
    sink++;
}

FRAME void *idle_loop(void *waits)
{
    pthread_setname_np(pthread_self(), waits ? "poller" : "sleeper");
    for (int i = 0; i < 3; i++)
        (waits ? await_work : nap)();
    return NULL;
}

int main(int count, char **arguments)
{
    pthread_t threads[2];

    words = arguments + 1;
    spins = has("spin");
    floods = has("flood");
    const int idlers = has("idle") ? 2 : 0;
    for (int i = 0; i < idlers; i++)
        pthread_create(&threads[i], NULL, idle_loop, i ? threads : NULL);
    serve(count > 1 ? atol(arguments[1]) : 0);
    for (int i = 0; i < idlers; i++)
        pthread_join(threads[i], NULL);
    if (has("dump") && kprf_dump("dump.kPrf2") != 0)
        return 1;
    if (has("kill"))
        raise(SIGKILL);
    return 0;
}
