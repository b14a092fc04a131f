/* Serves REQUESTS quick requests, of which the 10th stalls in `rare`. A second thread sleeps in
 * `idle`. At last the process is killed inside `crash`. Usage: page_server REQUESTS */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile int sink;

NOINLINE void parse(void)
{
    for (int i = 0; i < 100; i++)
        sink = i;
}

NOINLINE void rare(void)
{
    usleep(300000);
}

NOINLINE void request(int number)
{
    parse();
    if (number == 10)
        rare();
}

NOINLINE void *idle(void *unused)
{
    pthread_setname_np(pthread_self(), "idler");
    for (int i = 0; i < 3; i++)
        usleep(1000);
    return unused;
}

NOINLINE void crash(void)
{
    parse();
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    pthread_t idler;

    if (argc != 2 || pthread_create(&idler, NULL, idle, NULL) || pthread_join(idler, NULL))
        return 2;
    for (int i = 1, count = atoi(argv[1]); i <= count; i++)
        request(i);
    crash();
    return 0;
}
