/* Scenes whose time is in hot, short functions, which `light` only counts. */
#include <unistd.h>

#include "scenes.h"

#define ROUNDS 60000

/* A chain of multiplications, so that its speed does not depend on where the code lies. */
UNSEEN void spin(unsigned turns)
{
    for (unsigned i = 0, value = turns; i < turns; i++) {
        value *= value;
        __asm__ volatile("" : "+r"(value));
    }
}

static KEPT void one_part(void)
{
    spin(300);
}

static KEPT void three_parts(void)
{
    spin(900);
}

static KEPT void both(void)
{
    one_part();
    three_parts();
}

static KEPT void often(void)
{
    for (int i = 0; i < 3 * ROUNDS; i++)
        both();
}

static KEPT void seldom_and_nap(void)
{
    for (int i = 0; i < ROUNDS; i++)
        both();
    CHECK(usleep(300000) == 0);
}

static KEPT void shares(void)
{
    often();
    seldom_and_nap();
}

static inline __attribute__((always_inline)) void inlined(void)
{
    spin(900);
}

static KEPT void host(void)
{
    for (int i = 0; i < 4 * ROUNDS; i++) {
        inlined();
        spin(300);
    }
}

static KEPT void nothing(void)
{
    __asm__ volatile("");
}

static KEPT void empty_calls(void)
{
    for (int i = 0; i < 2000 * ROUNDS; i++)
        nothing();
}

static volatile int sink;

static inline __attribute__((always_inline)) void usual_case(void)
{
    sink += 3;
}

static inline __attribute__((always_inline)) void rare_case(void)
{
    sink = 1;
    nothing();
}

/* clang gives the two one call of the exit hook. */
static KEPT void merged(void)
{
    for (volatile int i = 0; i < 2 * ROUNDS; i++) {
        if (i == ROUNDS)
            rare_case();
        else
            usual_case();
    }
    CHECK(usleep(200000) == 0);
}

PLAY(SCENE(merged), SCENE(shares), SCENE(host), SCENE(empty_calls))
