/* Makes a thread wait for certain, however busy the machine is. */
#ifndef RIVAL_H
#define RIVAL_H

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "../extras/scenes.h"

struct rival {
    void (*function)(void);
    pthread_t thread;
    int tid;
};

/* By the scene's own stopwatch: every rival waited at least so long, and none began before. */
static long long least_us = LLONG_MAX, first_us;

static inline void write_bounds(long long most_us)
{
    FILE *file = fopen("bounds", "w");

    CHECK(file && fprintf(file, "%lld000 %lld000", least_us, most_us) > 0 && fclose(file) == 0);
}

static inline void *run_rival(void *data)
{
    struct rival *rival = (struct rival *)data;

    __atomic_store_n(&rival->tid, gettid(), __ATOMIC_RELEASE);
    rival->function();
    return NULL;
}

/* Not in the runtime, which blocks all signals while it sleeps. */
static inline int is_asleep(int tid)
{
    enum { NAME = 2, BLOCKED = 32 };
    char path[64], line[512] = "";

    snprintf(path, sizeof path, "/proc/self/task/%d/stat", tid);
    FILE *file = fopen(path, "r");
    CHECK(file && fgets(line, sizeof line, file) && fclose(file) == 0);
    const char *field = strstr(line, ") S ");
    for (int number = NAME; field && number < BLOCKED; number++)
        field = strchr(field + 1, ' ');
    return field && strtol(field, NULL, 10) % 2 == 0;
}

/* Returns once the new thread has been found blocked three times in a row. */
static inline void start_rival(struct rival *rival, void (*function)(void))
{
    rival->function = function;
    rival->tid = 0;
    first_us = first_us ? first_us : clock_us(CLOCK_MONOTONIC);
    CHECK(pthread_create(&rival->thread, NULL, run_rival, rival) == 0);
    long long since_us = 0;
    for (int naps = 0; naps < 3; usleep(1000)) {
        int tid = __atomic_load_n(&rival->tid, __ATOMIC_ACQUIRE);
        naps = tid && is_asleep(tid) ? naps + 1 : 0;
        since_us = naps == 1 ? clock_us(CLOCK_MONOTONIC) : since_us;
    }
    long long asleep_us = clock_us(CLOCK_MONOTONIC) - since_us;
    least_us = asleep_us < least_us ? asleep_us : least_us;
    write_bounds(INT_MAX);
}

static inline void *join_rival(struct rival *rival)
{
    void *result;

    CHECK(pthread_join(rival->thread, &result) == 0);
    write_bounds(clock_us(CLOCK_MONOTONIC) - first_us);
    return result;
}

#endif
