/* Lets a program say how long its own calls took, so that a busy machine breaks no test. */
#include "known/known.h"

#include <string.h>
#include <time.h>

#define MILLISECOND 1000000L

UNSEEN long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

/* These two return the time that it really took. */
UNSEEN long spin_for(long nanoseconds)
{
    long start = now(), spent;

    while ((spent = now() - start) < nanoseconds)
        continue;
    return spent;
}

UNSEEN long sleep_for(long nanoseconds)
{
    long start = now();

    usleep((useconds_t)(nanoseconds / 1000));
    return now() - start;
}

/* Prints a line of JSON's insides: a true value lies between `least` and `most`. */
UNSEEN void bounds(const char *name, long least, long most)
{
    printf("\"%s\": {\"least\": %ld, \"most\": %ld},\n", name, least, most);
}

struct scene {
    const char *name;
    void (*play)(void);
};

#define SCENE(name) \
    {               \
#name, name \
    }

/* A main that runs the function that its argument names. */
#define MAIN_WITH_SCENES(...)                                       \
    int main(int count, char **words)                               \
    {                                                               \
        static const struct scene scenes[] = {__VA_ARGS__};         \
        for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) \
            if (count > 1 && strcmp(words[1], scenes[i].name) == 0) \
                return scenes[i].play(), 0;                         \
        return 2;                                                   \
    }
