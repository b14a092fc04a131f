/* Functions of every kind of signature, for a program to import. */
#ifndef LIBRARY_H
#define LIBRARY_H

#include <stddef.h>

typedef double wide_vector __attribute__((vector_size(32)));
typedef double widest_vector __attribute__((vector_size(64)));
typedef void release_function(void *);

struct large {
    long words[700];
};

struct mixed {
    double real;
    long whole;
};

#ifdef __cplusplus
extern "C" {
#endif
long lib_many(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j);
double lib_variadic(int count, ...);
long double lib_extended(long double a, float b);
struct large lib_large(struct large value);
struct mixed lib_mixed(struct mixed value);
#ifdef __x86_64__
__attribute__((target("avx"))) wide_vector lib_vector(wide_vector a, wide_vector b);
__attribute__((target("avx512f"))) widest_vector lib_widest(widest_vector a, widest_vector b);
#endif
int lib_call_back(int (*function)(int), int argument);
int lib_is_own_release(release_function *function);
void lib_release(void *block);
long lib_inner(const char *text);
#ifdef __cplusplus
}
#endif

#endif
