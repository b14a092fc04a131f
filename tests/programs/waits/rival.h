/* Makes a thread wait for certain, however busy the machine is. */
#ifndef RIVAL_H
#define RIVAL_H

#include <pthread.h>
#include <unistd.h>

#include "../extras/scenes.h"

#define HOLD_US 20000

struct rival {
    void (*function)(void);
    pthread_t thread;
    int tid;
};

static inline void *run_rival(void *data)
{
    struct rival *rival = (struct rival *)data;

    __atomic_store_n(&rival->tid, gettid(), __ATOMIC_RELEASE);
    rival->function();
    return NULL;
}

static inline int is_asleep(int tid)
{
    char path[64], line[256] = "";

    snprintf(path, sizeof path, "/proc/self/task/%d/stat", tid);
    FILE *file = fopen(path, "r");
    CHECK(file && fgets(line, sizeof line, file) && fclose(file) == 0);
    return strstr(line, ") S ") != NULL;
}

/* Returns once the new thread has been blocked for HOLD_US. */
static inline void start_rival(struct rival *rival, void (*function)(void))
{
    rival->function = function;
    rival->tid = 0;
    CHECK(pthread_create(&rival->thread, NULL, run_rival, rival) == 0);
    for (int naps = 0; naps < 3; usleep(1000)) {
        int tid = __atomic_load_n(&rival->tid, __ATOMIC_ACQUIRE);
        naps = tid && is_asleep(tid) ? naps + 1 : 0;
    }
    usleep(HOLD_US);
}

static inline void *join_rival(struct rival *rival)
{
    void *result;

    CHECK(pthread_join(rival->thread, &result) == 0);
    return result;
}

#endif
