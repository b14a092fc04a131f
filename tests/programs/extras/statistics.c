/* Scenes for live statistics. */
#include <errno.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenes.h"

static void *add_many(void *unused)
{
    kprf_stat *events = kprf_stat_open("events", KPRF_COUNTER);

    for (int i = 0; i < 500000; i++)
        kprf_stat_add(events, 2);
    return unused;
}

static void threads(void)
{
    struct kprf_stat_info list[2];
    pthread_t adders[4];
    size_t count;

    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&adders[i], NULL, add_many, NULL) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(adders[i], NULL);
    kprf_stat_set(kprf_stat_open("depth", KPRF_GAUGE), -3);
    kprf_stat_set(kprf_stat_open("cache", KPRF_BYTES), 1LL << 40);
    kprf_stat_add(kprf_stat_open("busy", KPRF_NANOSECONDS), 1500);
    CHECK(!kprf_stat_open("depth", KPRF_BYTES) && strstr(kprf_last_error(), "another kind"));
    CHECK(!kprf_stat_open("", KPRF_GAUGE) && kprf_stat_get(NULL) == 0);
    kprf_reset();
    CHECK(kprf_stat_list(0, list, 2, &count) == 0 && count == 4);
    CHECK(strcmp(list[0].name, "events") == 0 && list[0].value == 4000000);
    CHECK(list[1].kind == KPRF_GAUGE && list[1].value == -3 && list[1].id != list[0].id);
}

static void many(void)
{
    char name[16];

    for (int i = 0; i < 20000; i++) {
        snprintf(name, sizeof name, "s%d", i % 10000);
        kprf_stat_add(kprf_stat_open(name, KPRF_COUNTER), i % 10000);
    }
}

static void check_parent(void)
{
    struct kprf_stat_info list[4];
    size_t count;

    do
        CHECK(kprf_stat_list(getppid(), list, 4, &count) == 0 && count == 2);
    while (list[1].value != 7);
    CHECK(strcmp(list[0].name, "events") == 0 && list[0].kind == KPRF_COUNTER);
    CHECK(list[0].value == 100);
}

static void family(void)
{
    kprf_stat *events = kprf_stat_open("events", KPRF_COUNTER);
    kprf_stat *depth = kprf_stat_open("depth", KPRF_GAUGE);
    size_t count;
    int status;

    kprf_stat_add(events, 100);
    kprf_stat_set(depth, 5);
    pid_t child = fork();
    if (child == 0) {
        CHECK(kprf_stat_get(depth) == 5 && kprf_stat_get(events) == 0);
        kprf_stat_add(events, 1);
        check_parent();
        return;
    }
    kprf_stat_set(depth, 7);
    CHECK(wait(&status) == child && status == 0 && kprf_stat_get(events) == 100);
    CHECK(kprf_stat_list(child, NULL, 0, &count) == ESRCH);
    CHECK(kprf_stat_list(getppid(), NULL, 0, &count) == ENOENT && count == 0);
}

PLAY(SCENE(threads), SCENE(many), SCENE(family))
