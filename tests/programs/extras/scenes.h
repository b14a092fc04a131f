/* For programs that hold several small scenes, and play the one that argv[1] names. */
#ifndef SCENES_H
#define SCENES_H

#include <kprf.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef __clang__
#define KEPT __attribute__((noinline, disable_tail_calls))
#else
#define KEPT __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif
#define UNSEEN static inline __attribute__((always_inline)) KPRF_NO_INSTRUMENT

#define CHECK(condition)                                            \
    do {                                                            \
        if (!(condition)) {                                         \
            fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
            _Exit(1);                                               \
        }                                                           \
    } while (0)

struct scene {
    const char *name;
    void (*play)(void);
};

/* A second argument makes the program end by SIGKILL. */
#define PLAY(...)                                                    \
    int main(int argc, char **argv)                                  \
    {                                                                \
        static const struct scene scenes[] = {__VA_ARGS__};          \
        size_t place = 0;                                            \
        while (argc > 1 && strcmp(scenes[place].name, argv[1]) != 0) \
            CHECK(++place < sizeof scenes / sizeof *scenes);         \
        scenes[place].play();                                        \
        return argc > 2 ? raise(SIGKILL) : 0;                        \
    }
#define SCENE(function)     \
    {                       \
#function, function \
    }

UNSEEN long long clock_us(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

/* By the thread's CPU clock, so that a busy machine changes nothing. */
UNSEEN void burn_us(long long length)
{
    for (long long end = clock_us(CLOCK_THREAD_CPUTIME_ID) + length;
         clock_us(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int i = 0; i < 50000; i++) /* the hot line */
            continue;
}

UNSEEN void burn_ms(long long length)
{
    burn_us(length * 1000);
}

#endif
