/* Serves as a library, and as a plugin. */
#include "library.h"

#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

long lib_many(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j)
{
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j;
}

double lib_variadic(int count, ...)
{
    va_list arguments;
    double sum = 0;

    va_start(arguments, count);
    while (count--)
        sum = 2 * sum + va_arg(arguments, double);
    va_end(arguments);
    return sum;
}

long double lib_extended(long double a, float b)
{
    return a * b;
}

struct large lib_large(struct large value)
{
    value.words[0] = value.words[699]++;
    return value;
}

struct mixed lib_mixed(struct mixed value)
{
    return (struct mixed){(double)value.whole, (long)value.real};
}

#ifdef __x86_64__
__attribute__((target("avx"))) wide_vector lib_vector(wide_vector a, wide_vector b)
{
    return a + b;
}

__attribute__((target("avx512f"))) widest_vector lib_widest(widest_vector a, widest_vector b)
{
    return a + b;
}
#endif

int lib_call_back(int (*function)(int), int argument)
{
    return function(argument) + 1;
}

int lib_is_own_release(release_function *function)
{
    return function == free || function == lib_release;
}

void lib_release(void *block)
{
    free(block);
}

long lib_inner(const char *text)
{
    return usleep(1) + (long)strtoul(text, NULL, 10);
}

#ifdef AS_PLUGIN
__attribute__((constructor)) static void greet(void)
{
    lib_inner("1");
}
#endif
