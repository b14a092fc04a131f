/* Tail calls that pass much on the stack, or that are left in unusual ways. With PART defined, this
 * is the half that is built without hooks. */
#include <cstdio>
#include <cstdlib>
#include <execinfo.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d\n", __LINE__), exit(1)))

template <int N> struct Block {
    long words[N];
};

extern "C" {
long sum_of_nine(long, long, long, long, long, long, long, long, long);
long last_of_small(Block<40> block);
long last_of_large(Block<700> block);
long last_of_huge(Block<4000> block);
long double halved(long double number);
void toss(int number);
int count_frames(void);
}

#ifdef PART

long sum_of_nine(long a, long b, long c, long d, long e, long f, long g, long h, long i)
{
    usleep(50000);
    return a + b + c + d + e + f + 10 * g + 100 * h + 1000 * i;
}

long last_of_small(Block<40> block)
{
    return block.words[39];
}

long last_of_large(Block<700> block)
{
    return block.words[699];
}

long last_of_huge(Block<4000> block)
{
    return block.words[3999];
}

long double halved(long double number)
{
    return number / 2;
}

void toss(int number)
{
    throw number;
}

int count_frames(void)
{
    void *frames[64];
    return backtrace(frames, 64);
}

#else

extern "C" {
KEPT long nine(long a, long b, long c, long d, long e, long f, long g, long h, long i)
{
    return sum_of_nine(a, b, c, d, e, f, g, i, h);
}

KEPT long small(Block<40> block)
{
    return last_of_small(block);
}

KEPT long large(Block<700> block)
{
    return last_of_large(block);
}

KEPT long huge(Block<4000> block)
{
    return last_of_huge(block);
}

KEPT long double x87(long double number)
{
    return halved(number);
}

KEPT void tosser(int number)
{
    toss(number);
}

KEPT int frames(void)
{
    return count_frames();
}

volatile int sink;

KEPT void third(void)
{
    sink = 3;
}

KEPT void second(void)
{
    sink = 2;
    third();
}

KEPT void first(void)
{
    sink = 1;
    second();
}
}

template <int N> KEPT void pass(long (*function)(Block<N>))
{
    static Block<N> block;

    for (long i = 0; i < 3; i++) {
        block.words[N - 1] = i + 7;
        CHECK(function(block) == i + 7);
    }
}

int main(int count, char **)
{
    CHECK(nine(count, 2, 3, 4, 5, 6, count + 6, count + 7, count + 8) == 21 + 70 + 900 + 8000);
    usleep(200000);
    pass(small);
    pass(large);
    pass(huge);
    for (int i = 0; i < 3; i++) {
        CHECK(x87(i * 2.0L) == i);
        CHECK(frames() >= count_frames());
        try {
            tosser(i);
        } catch (int number) {
            CHECK(number == i);
        }
    }
    for (int i = 0; i < 100000; i++)
        first();
}

#endif
