/* Two tellers move money between two accounts, each taking its own account's lock first. After many
 * transfers, one of which is slow, they deadlock. Another thread sleeps, and one has recursed 41
 * deep. It prints a line once all of them are blocked. */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define TRANSFERS 300000

pthread_mutex_t savings = PTHREAD_MUTEX_INITIALIZER, checking = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;
static volatile long balance, blocked_tids[3];

NOINLINE void audit(void)
{
    usleep(60000);
    balance++;
}

NOINLINE void credit(pthread_mutex_t *to, int is_last)
{
    if (is_last) {
        pthread_barrier_wait(&both_hold_one);
        blocked_tids[to == &savings] = syscall(SYS_gettid);
        pthread_mutex_lock(to);
    }
    balance++;
}

NOINLINE void transfer(pthread_mutex_t *from, pthread_mutex_t *to, long number)
{
    pthread_mutex_lock(from);
    if (number == 5)
        audit();
    credit(to, number == TRANSFERS);
    pthread_mutex_unlock(from);
    balance++;
}

NOINLINE void *teller(void *from)
{
    pthread_setname_np(pthread_self(), from == &savings ? "saver" : "spender");
    for (long number = 1; number <= TRANSFERS; number++)
        transfer(from, from == &savings ? &checking : &savings, number);
    return NULL;
}

NOINLINE void descend(int depth)
{
    if (depth > 1) {
        descend(depth - 1);
    } else {
        blocked_tids[2] = syscall(SYS_gettid);
        sleep(1000);
    }
    balance++;
}

NOINLINE void *sleeper(void *unused)
{
    pthread_setname_np(pthread_self(), "sleeper");
    descend(41);
    return unused;
}

static int is_asleep(long tid)
{
    char text[512] = "";

    snprintf(text, sizeof text, "/proc/self/task/%ld/stat", tid);
    FILE *file = fopen(text, "r");
    int has_line = file && fgets(text, sizeof text, file);
    if (file)
        fclose(file);
    return has_line && strstr(text, ") S ");
}

int main(void)
{
    pthread_t threads[3];

    pthread_barrier_init(&both_hold_one, NULL, 2);
    pthread_create(&threads[0], NULL, teller, &savings);
    pthread_create(&threads[1], NULL, teller, &checking);
    pthread_create(&threads[2], NULL, sleeper, NULL);
    for (int i = 0; i < 3; i++)
        while (!is_asleep(blocked_tids[i]))
            usleep(1000);
    printf("%d\n", getpid());
    fflush(stdout);
    return pthread_join(threads[0], NULL);
}
