/* Arithmetic that stops at the ends of the range, whatever a damaged file holds. */
#ifndef READER_BASE_NUMBERS_H
#define READER_BASE_NUMBERS_H

#include <stdint.h>
#include <time.h>

#define NS_PER_SECOND 1000000000

/* Sums stop here, so that each fits an int64_t. */
#define NUMBER_MAX ((uint64_t)INT64_MAX)

static inline uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t greatest(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t plus(uint64_t a, uint64_t b)
{
    return least(least(a, NUMBER_MAX) + least(b, NUMBER_MAX), NUMBER_MAX);
}

static inline int64_t plus_signed(int64_t a, int64_t b)
{
    int64_t sum;

    return __builtin_add_overflow(a, b, &sum) ? (a < 0 ? -INT64_MAX : INT64_MAX) : sum;
}

static inline uint64_t minus(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* value + change, but not below 0. */
static inline uint64_t changed(uint64_t value, int64_t change)
{
    return change < 0 ? minus(value, -(uint64_t)change) : plus(value, (uint64_t)change);
}

/* value * times / over, rounded down; 0 if `over` is. */
static inline uint64_t scale(uint64_t value, uint64_t times, uint64_t over)
{
    __extension__ unsigned __int128 result = over ? (unsigned __int128)value * times / over : 0;

    return result < NUMBER_MAX ? (uint64_t)result : NUMBER_MAX;
}

static inline uint64_t timespec_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

/* 0 if `whole` is. */
static inline double share_of(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

/* -1, 0 or 1, for sorting. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
