/* A server that sleeps in poll until a line comes on standard input, and then answers with a line:
 *     q N   N quick requests          s N   N slow ones, of 20 ms each
 *     t N   a thread makes N quick ones, and stays    j     that thread makes 5 more, and ends
 *     b     quick requests without pause, until the next line
 *     w N   a worker process makes N quick ones, and ends       k N   likewise, but it is killed
 *     l N   N waits of 10 ms for a lock                         m N   keeps a block of N bytes
 *     p N   N requests of 10 ms each a second, until the next line
 * It ends with status 9 if a sleep is ever interrupted. */
#include <kprf.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static kprf_stat *served;
static sem_t done, released;
static volatile unsigned sink;
static void *volatile kept;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

static NOINLINE void step(void)
{
    sink++;
}

static NOINLINE void request(unsigned microseconds)
{
    for (int i = 0; i < 3; i++)
        step();
    if (microseconds && usleep(microseconds) != 0)
        _exit(9);
    kprf_stat_add(served, 1);
}

static NOINLINE void serve(long count, unsigned microseconds)
{
    while (count-- > 0)
        request(microseconds);
}

static NOINLINE int await_line(int milliseconds)
{
    int ready = poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, milliseconds);

    if (ready < 0)
        _exit(9);
    return ready;
}

static void *helper(void *count)
{
    serve(*(long *)count, 0);
    sem_post(&done);
    sem_wait(&released);
    serve(5, 0);
    return NULL;
}

static void run_worker(long count, int is_killed)
{
    if (fork() == 0) {
        serve(count, 0);
        if (is_killed)
            raise(SIGKILL);
        _exit(0);
    }
    wait(NULL);
}

static void *hold_lock(void *unused)
{
    pthread_mutex_lock(&table_lock);
    sem_post(&done);
    usleep(10000);
    pthread_mutex_unlock(&table_lock);
    return unused;
}

static NOINLINE void contend(long count)
{
    for (pthread_t holder; count-- > 0 && pthread_create(&holder, NULL, hold_lock, NULL) == 0;) {
        sem_wait(&done);
        pthread_mutex_lock(&table_lock);
        pthread_mutex_unlock(&table_lock);
        pthread_join(holder, NULL);
    }
}

static NOINLINE void keep_block(long size)
{
    kept = malloc((size_t)size);
}

/* It catches up after a delay, so the rate holds on a busy machine. */
static void keep_pace(long per_second)
{
    struct timespec due;

    clock_gettime(CLOCK_MONOTONIC, &due);
    while (!await_line(0)) {
        serve(1, 10000);
        due.tv_nsec += 1000000000 / per_second;
        due.tv_sec += due.tv_nsec / 1000000000;
        due.tv_nsec %= 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    }
}

int main(void)
{
    char line[64];
    pthread_t thread = 0;

    alarm(200);
    served = kprf_stat_open("served", KPRF_COUNTER);
    sem_init(&done, 0, 0);
    sem_init(&released, 0, 0);
    setvbuf(stdin, NULL, _IONBF, 0);
    printf("%d\n", getpid());
    while (fflush(stdout) == 0 && await_line(-1) && fgets(line, sizeof line, stdin)) {
        long count = strtol(line + 1, NULL, 10);
        if (*line == 'q' || *line == 's')
            serve(count, *line == 's' ? 20000 : 0);
        if (*line == 't' && pthread_create(&thread, NULL, helper, &count) == 0)
            sem_wait(&done);
        if (*line == 'j' && sem_post(&released) == 0)
            pthread_join(thread, NULL);
        if (*line == 'w' || *line == 'k')
            run_worker(count, *line == 'k');
        if (*line == 'l')
            contend(count);
        if (*line == 'm')
            keep_block(count);
        if (*line == 'p')
            keep_pace(count);
        while (*line == 'b' && !await_line(0))
            serve(1000, 0);
        puts("ok");
    }
}
