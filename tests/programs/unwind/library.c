/* As a library, and with -DPROGRAM the program that calls it: main > repeat > outer > inner, and
 * then main > repeat > call_often > nothing, which spends much of its time in the PLT. */
#include <time.h>

void outer(void), nothing(void);

#ifdef PROGRAM
__attribute__((noinline)) static void call_often(void)
{
    for (int i = 0; i < 200000; i++)
        nothing();
}

__attribute__((noinline)) static void repeat(void (*work)(void))
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 12; clock() < end;)
        work();
}

int main(void)
{
    repeat(outer);
    repeat(call_often);
    return 0;
}
#else
__attribute__((noinline)) static void inner(void)
{
    for (volatile int i = 0; i < 200000; i++)
        continue;
}

void outer(void)
{
    for (volatile int i = 0; i < 2; i++)
        inner();
}

void nothing(void)
{
}
#endif
