/* Scenes for exact edges and true percentiles in `light`. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "scenes.h"

#define ROUNDS 6000

/* As KEPT, but its tail call stays one. */
#ifdef __clang__
#define JUMPS __attribute__((noinline))
#else
#define JUMPS __attribute__((noipa))
#endif

static volatile int sink;

KEPT void leaf(void)
{
    sink = 1;
}

KEPT void other_leaf(void)
{
    sink = 2;
}

JUMPS void jump_straight(void)
{
    sink = 3;
    leaf();
}

JUMPS void jump_through(void (*function)(void))
{
    function();
}

JUMPS int odd(int number);

JUMPS int even(int number)
{
    return number ? odd(number - 1) : 1;
}

JUMPS int odd(int number)
{
    return number ? even(number - 1) : 0;
}

KEPT int branch(int depth)
{
    int sum = depth ? branch(depth - 1) + branch(depth - 1) : 1;

    sink = sum;
    return sum;
}

KEPT int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

KEPT void sort_and_return(int *numbers)
{
    qsort(numbers, 4, sizeof *numbers, compare);
    sink = 4;
}

JUMPS void sort_by_jump(int *numbers)
{
    qsort(numbers, 3, sizeof *numbers, compare);
}

KEPT void on_signal(int number)
{
    sink = number;
}

KEPT void interrupt(void)
{
    raise(SIGUSR1);
    sink = 5;
}

KEPT void latecomer(void)
{
    leaf();
    jump_through(jump_straight);
    sink = 6;
}

KEPT void *work(void *unused)
{
    static void (*volatile const table[])(void) = {leaf, leaf, other_leaf, jump_straight};

    for (int i = 0; i < ROUNDS; i++) {
        leaf();
        table[i < ROUNDS / 2 ? i % 3 : i % 4]();
        jump_through(table[i % 3]);
        sink = even(i % 7) + branch(2);
        (i % 3 ? sort_and_return : sort_by_jump)((int[]){i % 5, 2, 1, 3});
        if (i % 8 == 0)
            interrupt();
    }
    latecomer();
    return unused;
}

static KEPT void every_kind(void)
{
    pthread_t threads[3];

    signal(SIGUSR1, on_signal);
    for (size_t i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (size_t i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    work(NULL);
    if (getenv("KILL"))
        raise(SIGKILL);
}

KEPT unsigned long churn(unsigned long value, int rounds)
{
    while (rounds-- > 0)
        __asm__ volatile("" : "=r"(value) : "0"(value * value + 1));
    return value;
}

/* Every fourth of the later calls is short, so timing every Nth would be far off. */
static KEPT void slows_down(void)
{
    for (int i = 0; i < 20000; i++)
        churn(3, 8);
    for (int i = 0; i < 200000; i++)
        churn(3, i % 4 ? 800 : 8);
    for (int i = 0; i < 600; i++)
        leaf();
}

#define UNHOOKED KEPT KPRF_NO_INSTRUMENT

/* Its frame reaches down to `bottom`, so the callback has one stack pointer whoever calls this. */
UNHOOKED void call_at(const char *bottom, void (*callback)(void))
{
    char *room = __builtin_alloca((size_t)((char *)__builtin_frame_address(0) - bottom));

    __asm__ volatile("" : : "r"(room) : "memory");
    callback();
    __asm__ volatile("" : : "r"(room) : "memory");
}

/* Its room is never written, and so keeps the return addresses of the callers before it. */
#define CALLER(name, size)                             \
    KEPT void name(const char *bottom)                 \
    {                                                  \
        char room[size];                               \
        __asm__ volatile("" : : "r"(room) : "memory"); \
        call_at(bottom, leaf);                         \
        __asm__ volatile("" : : "r"(room) : "memory"); \
    }
CALLER(near_a, 16)
CALLER(near_b, 16)
CALLER(near_c, 16)
CALLER(near_d, 16)
CALLER(far, 8192)

/* Below a frame this large, tail calls stay jumps. */
KEPT void sort_far_below(void (*sort)(int *numbers))
{
    int numbers[20000];

    for (int i = 0; i < 40; i++)
        numbers[i] = i * 7 % 40;
    sort(numbers);
}

JUMPS void jump_to_sort_all(int *numbers)
{
    qsort(numbers, 40, sizeof *numbers, compare);
}

JUMPS void jump_to_sort_half(int *numbers)
{
    qsort(numbers, 20, sizeof *numbers, compare);
}

static KEPT void hot_callbacks(void)
{
    enum { COUNT = 20000 };
    static void (*const callers[])(const char *) = {near_a, near_b, near_c, near_d, far};
    static int numbers[COUNT];
    const char *bottom = (char *)__builtin_frame_address(0) - 20000;

    for (int i = 0; i < 10 * COUNT; i++)
        callers[i % 5](bottom);
    for (int i = 0; i < 3000; i++)
        sort_far_below(i % 3 ? jump_to_sort_all : jump_to_sort_half);
    for (int i = 0; i < COUNT; i++)
        numbers[i] = (int)((unsigned)i * 2654435761U >> 8);
    qsort(numbers, COUNT, sizeof *numbers, compare);
}

PLAY(SCENE(every_kind), SCENE(slows_down), SCENE(hot_callbacks))
