/* Two functions that sleep for known times, beside 300 tiny ones. -DSLOWER makes one half
 * as slow again, and changes some calls, allocations and addresses. */
#include <kprf.h>
#include <unistd.h>

#ifndef PACE_MS
#define PACE_MS 0
#endif
#ifndef SLOWER
#define SLOWER 0
#endif

static volatile unsigned sink;

/* clang-format off */
#define TEN(each, n) \
    each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) \
    each(n##5) each(n##6) each(n##7) each(n##8) each(n##9)
#define HUNDRED(each, n) \
    TEN(each, n##0) TEN(each, n##1) TEN(each, n##2) TEN(each, n##3) TEN(each, n##4) \
    TEN(each, n##5) TEN(each, n##6) TEN(each, n##7) TEN(each, n##8) TEN(each, n##9)
/* clang-format on */
#define ALL(each) HUNDRED(each, 1) HUNDRED(each, 2) HUNDRED(each, 3)
#define DEFINE(n)              \
    static void tiny_##n(void) \
    {                          \
        sink += (n);           \
    }
#define CALL(n) tiny_##n();

#if SLOWER
static void only_in_new(void)
#else
static void only_in_old(void)
#endif
{
    sink++;
}

ALL(DEFINE)

static void steady(void)
{
    usleep(PACE_MS * 1500);
}

static void planted(void)
{
    usleep(PACE_MS * (SLOWER ? 1500 : 1000));
}

static void take_block(int index)
{
    static char pool[200];

    kprf_alloc_record("pool", &pool[index], 64);
}

int main(void)
{
    ALL(CALL)
    steady();
    planted();
    for (int i = 0; i < (SLOWER ? 130 : 100); i++)
        take_block(i);
#if SLOWER
    only_in_new();
#else
    only_in_old();
#endif
    return 0;
}
