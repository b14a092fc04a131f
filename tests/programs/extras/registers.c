/* Passes arguments and results in every kind of register, for gcc's hooks on x86-64. Each
 * function is called many times: first by the slow path, and later by the fast one. */
#include <complex.h>
#include <stdarg.h>

#include "scenes.h"

#define ROUNDS 300

struct pair {
    long first, second;
};

static KEPT struct pair integers(long a, long b, long c, long d, long e, long f)
{
    return (struct pair){a + 10 * b + 100 * c, d + 10 * e + 100 * f};
}

static KEPT double complex doubles(double a, double b, double c, double d, double e, double f,
                                   double g, double h)
{
    return a + 10 * b + 100 * c + 1000 * d + (e + 10 * f + 100 * g + 1000 * h) * I;
}

static KEPT long double complex x87(long double a)
{
    return a + 2 * a * I;
}

static KEPT double variadic(int count, ...)
{
    va_list list;
    double sum = 0;

    va_start(list, count);
    while (count-- > 0)
        sum = sum * 10 + va_arg(list, double);
    va_end(list);
    return sum;
}

#define VECTORS(name, isa, bytes)                                                                 \
    typedef long name##_type __attribute__((vector_size(bytes)));                                 \
    static KEPT __attribute__((target(isa))) name##_type name(                                    \
        name##_type a, name##_type b, name##_type c, name##_type d, name##_type e, name##_type f, \
        name##_type g, name##_type h)                                                             \
    {                                                                                             \
        return a + b + c + d + e + f + g + h;                                                     \
    }                                                                                             \
    static KEPT __attribute__((target(isa))) void check_##name(void)                              \
    {                                                                                             \
        name##_type v = {0};                                                                      \
        for (int i = 0; i < (bytes) / 8; i++)                                                     \
            v[i] = i + 1;                                                                         \
        v = name(v, v << 1, v << 2, v << 3, v << 4, v << 5, v << 6, v << 7);                      \
        for (int i = 0; i < (bytes) / 8; i++)                                                     \
            CHECK(v[i] == 255L * (i + 1));                                                        \
    }

VECTORS(sse, "sse2", 16)
VECTORS(avx, "avx2", 32)
VECTORS(avx512, "avx512f", 64)

static KEPT __attribute__((ms_abi)) long windows(long a, double b, long c, long d)
{
    return a + 10 * (long)b + 100 * c + 1000 * d;
}

/* That convention lets a caller keep values in these registers. */
static KEPT void check_windows(void)
{
    register long first __asm__("rsi") = 11, second __asm__("rdi") = 12;
    register double third __asm__("xmm6") = 13, fourth __asm__("xmm15") = 14;

    __asm__ volatile("" : "+r"(first), "+r"(second), "+x"(third), "+x"(fourth));
    long result = windows(1, 2, 3, 4);
    __asm__ volatile("" : "+r"(first), "+r"(second), "+x"(third), "+x"(fourth));
    CHECK(result == 4321 && first == 11 && second == 12 && third == 13 && fourth == 14);
}

static KEPT void below_nested(void)
{
    __asm__ volatile("");
}

static KEPT long chained(long outer)
{
#ifndef __clang__
    KEPT long nested(long inner)
    {
        below_nested();
        return outer * 10 + inner;
    }
    outer = nested(2);
#endif
    below_nested();
    return outer;
}

void check_registers(void)
{
    for (int i = 0; i < ROUNDS; i++) {
        struct pair pair = integers(1, 2, 3, 4, 5, 6);
        CHECK(pair.first == 321 && pair.second == 654);
        CHECK(doubles(1, 2, 3, 4, 5, 6, 7, 8) == 4321 + 8765 * I);
        CHECK(x87(1.5L) == 1.5L + 3 * I);
        CHECK(variadic(8, 1., 2., 3., 4., 5., 6., 7., 8.) == 12345678);
        CHECK(chained(i) == i * 10 + 2);
        check_windows();
        check_sse();
        if (__builtin_cpu_supports("avx2"))
            check_avx();
        if (__builtin_cpu_supports("avx512f"))
            check_avx512();
    }
}
