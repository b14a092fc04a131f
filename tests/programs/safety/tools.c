/* The programs of a pretended build. NAME picks one:
 *   brief                    does nothing
 *   burn MS [thread|fork]    uses that much CPU time, there
 *   timed RUNS COMMAND...    prints the nanoseconds of CPU time that the kernel reports for them */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef NAME
#define NAME burn
#endif

enum { brief, burn, timed };

static int (*volatile to_number)(const char *);

__attribute__((noinline)) void *spin(void *ms)
{
    struct timespec used = {0};

    while (used.tv_nsec / 1000000 < (long)ms) {
        for (volatile int i = 0; i < 20000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
    return NULL;
}

static void print_cost(int runs, char **command)
{
    struct rusage usage;

    while (runs--) {
        if (fork() == 0) {
            execv(*command, command);
            _exit(1);
        }
        wait(NULL);
    }
    getrusage(RUSAGE_CHILDREN, &usage);
    printf("%ld000\n", (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 +
                           usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

int main(int count, char **words)
{
    const char *place = count > 2 ? words[2] : "";
    pthread_t thread;

    to_number = atoi;
    long number = count > 1 ? to_number(words[1]) : 0;
    if (NAME == timed) {
        print_cost((int)number, words + 2);
    } else if (strcmp(place, "thread") == 0) {
        pthread_create(&thread, NULL, spin, (void *)number);
        pthread_join(thread, NULL);
    } else if (strcmp(place, "fork") == 0 && fork() != 0) {
        wait(NULL);
    } else {
        spin((void *)number);
    }
    return 0;
}
