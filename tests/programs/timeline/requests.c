/* A server in small: among many quick requests, a few stall in a rare helper.
 * usage: requests COUNT [WORD]...
 *   idle   a second thread sleeps, and a third waits for work, longer than any stall
 *   spin   one more request stalls, computing
 *   flood  the first stall goes on to make 100,000 quick calls
 *   kill   ends by SIGKILL
 *   dump   writes dump.kPrf2 at the end
 * It prints, as JSON, what its own clocks say of the stalls. */
#define _GNU_SOURCE
#include <kprf.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FRAME __attribute__((noinline))
#define UNSEEN __attribute__((no_instrument_function, always_inline)) static inline

static volatile long sink;
static char **words;
static int spins, floods;
static long within_helper_ns, around_helper_ns, spinning_ns, stall_cpu_ns;

UNSEEN int has(const char *word)
{
    for (char **at = words; *at; at++)
        if (strcmp(*at, word) == 0)
            return 1;
    return 0;
}

UNSEEN long now_by(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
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
    long start = now_by(CLOCK_MONOTONIC);

    sleep_ms(300);
    within_helper_ns = now_by(CLOCK_MONOTONIC) - start;
}

FRAME void rare_spinner(void)
{
    for (long end = now_by(CLOCK_THREAD_CPUTIME_ID) + 20000000;
         now_by(CLOCK_THREAD_CPUTIME_ID) < end;)
        continue;
}

FRAME void handle_request(long number)
{
    for (int i = 0; i < 3; i++)
        parse(number);
    if (number == 1234) {
        long start = now_by(CLOCK_MONOTONIC);
        rare_helper();
        around_helper_ns = now_by(CLOCK_MONOTONIC) - start;
    }
    for (int i = 0; number == 1234 && floods && i < 100000; i++)
        parse(number);
    if (number == 5678 && spins)
        rare_spinner();
    reply();
    sink++;
}

FRAME void serve(long count)
{
    for (long number = 0; number < count; number++) {
        long start = number == 1234 || number == 5678 ? now_by(CLOCK_THREAD_CPUTIME_ID) : 0;
        handle_request(number);
        if (start)
            *(number == 1234 ? &stall_cpu_ns : &spinning_ns) =
                now_by(CLOCK_THREAD_CPUTIME_ID) - start;
    }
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
    printf("{\"within_helper_ns\": %ld, \"around_helper_ns\": %ld, \"stall_cpu_ns\": %ld, "
           "\"spinning_ns\": %ld}\n",
           within_helper_ns, around_helper_ns, stall_cpu_ns, spinning_ns);
    fflush(stdout);
    if (has("dump") && kprf_dump("dump.kPrf2") != 0)
        return 1;
    if (has("kill"))
        raise(SIGKILL);
    return 0;
}
