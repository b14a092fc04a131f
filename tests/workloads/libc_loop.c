/* Times one kind of call to libc: `libc_loop lock|write|import ROUNDS`. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *volatile text = "kprf";
static volatile size_t sink;

static double now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void *do_nothing(void *unused)
{
    return unused;
}

int main(int argc, char **argv)
{
    long rounds = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    int nowhere = open("/dev/null", O_WRONLY);
    pthread_t thread;

    /* Until a second thread has run, libc locks without atomic instructions. */
    if (rounds <= 0 || pthread_create(&thread, NULL, do_nothing, NULL) ||
        pthread_join(thread, NULL))
        return 2;
    double start = now_ns();
    if (strcmp(argv[1], "lock") == 0)
        for (long i = 0; i < rounds; i++) {
            pthread_mutex_lock(&lock);
            pthread_mutex_unlock(&lock);
        }
    else if (strcmp(argv[1], "write") == 0)
        for (long i = 0; i < rounds; i++)
            sink = (size_t)write(nowhere, "", 1);
    else
        for (long i = 0; i < rounds; i++)
            sink = strlen(text);
    printf("%.2f ns/call\n", (now_ns() - start) / (double)rounds);
}
