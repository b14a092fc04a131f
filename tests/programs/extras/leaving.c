/* Functions that leave in every way: by returning, and by each kind of tail call. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
#define UNSEEN __attribute__((noinline, no_instrument_function))

static volatile long sink;

KEPT int odd(long n);

KEPT int even(long n)
{
    return n == 0 ? 1 : odd(n - 1);
}

KEPT int odd(long n)
{
    return n == 0 ? 0 : even(n - 1);
}

KEPT void nap(void)
{
    usleep(20000);
}

KEPT void dispatch(void (*volatile next)(void))
{
    next();
}

KEPT void if_positive(long n)
{
    if (n > 0)
        dispatch(nap);
}

UNSEEN long weigh(long a, long b, long c, long d, long e, long f, long g, long h)
{
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;
}

KEPT long on_stack(long a, long b, long c, long d, long e, long f, long g, long h)
{
    return weigh(b, a, c, d, e, f, h, g);
}

KEPT long relay(long a, long b, long c, long d, long e, long f, long g, long h)
{
    return on_stack(a, b, d, c, e, f, g, h);
}

KEPT void *look_up(const char *name)
{
    return dlsym(RTLD_NEXT, name);
}

__attribute__((cold)) KEPT void rare(void)
{
    sink++;
}

KEPT long with_cold_part(long n)
{
    if (n == 1) {
        rare();
        return sink + 1;
    }
    return n * sink;
}

#ifdef __x86_64__
__attribute__((naked)) KEPT long naked(long a, long b)
{
    __asm__("lea (%rdi,%rsi), %rax; ret");
}
#endif

/* gcc keeps these in every register that it knows the callee to spare. */
#ifndef __clang__
#pragma GCC optimize("O3")
#endif

static KEPT unsigned long mix(unsigned long x)
{
    return x * 31 + 7;
}

KEPT unsigned long crowded(const volatile unsigned long *v, long n)
{
    unsigned long a = v[0], b = v[1], c = v[2], d = v[3], e = v[4], f = v[5], g = v[6], h = v[7];

    while (n--) {
        a += mix(h);
        h ^= g += f ^= e += d ^= c += b ^= a;
    }
    return a + b + c + d + e + f + g + h;
}

/* The argument is how deep the tail calls go. */
int main(int argc, char **argv)
{
    const unsigned long seeds[] = {1, 2, 3, 4, 5, 6, 7, 8};
    long one = argc - 1;

    if_positive(one - 1);
    if_positive(one);
    printf("%d ", even(strtol(argv[1], NULL, 10)));
    printf("%ld ", on_stack(one, 2, 3, 4, 5, 6, 7, 8 * one));
    printf("%ld ", relay(one, 2, 3, 4, 5, 6, 7, 8 * one));
    printf("%d ", look_up(one ? "usleep" : "") != NULL);
    printf("%ld ", with_cold_part(one));
#ifdef __x86_64__
    printf("%ld ", naked(one, 2));
#endif
    printf("%lu\n", crowded(seeds, 100 * one));
    return 0;
}
