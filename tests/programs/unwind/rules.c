/* Spends 25 ms of CPU time under each rule of rules.S: in its function, and below it. */
#include <stdint.h>
#include <time.h>

typedef void work(long count);
typedef void ruled(long count, work *callee);
ruled by_expression, by_register, return_in_register, frame_pointer_in_register,
    frame_pointer_in_red_zone, by_arithmetic, by_rare_instructions, on_other_stack;
void *other_stack;

__attribute__((noinline)) static void callee(long count)
{
    __asm__ volatile("xor %%ebx, %%ebx; 1: dec %0; jnz 1b" : "+r"(count) : : "rbx", "cc");
}

__attribute__((noinline)) static void descend(long count)
{
    static int depth;

    by_register(count, ++depth < 100 ? descend : callee);
    depth--;
}

__attribute__((noinline)) static void repeat(ruled *function, work *below)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 40; clock() < end;)
        function(1000000, below);
}

int main(void)
{
    _Alignas(16) uintptr_t stack[16384];
    ruled *const all[] = {by_expression,
                          by_register,
                          by_arithmetic,
                          by_rare_instructions,
                          on_other_stack,
                          return_in_register,
                          frame_pointer_in_register,
                          frame_pointer_in_red_zone};

    other_stack = &stack[16382];
    for (int i = 0; i < 8; i++)
        repeat(all[i], 0);
    for (int i = 0; i < 5; i++)
        repeat(all[i], callee);
    repeat(by_register, descend);
    other_stack = 0;
    return 0;
}
