// A fiber is left in assembly, and another thread resumes it before the first makes another call.
// path: body;inner;leaf 4
// path: body;leaf 1
// calls: leaf 5
#include "known.h"

void swap(void **from, void *to);

#ifdef __x86_64__
enum { ENTRY_SLOT = 6, SAVED_WORDS = 8 };
__asm__(".text\nswap: push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
#else
enum { ENTRY_SLOT = 12, SAVED_WORDS = 14 };
__asm__(".text\nswap: sub sp, sp, 112; stp x19, x20, [sp]; stp x21, x22, [sp, 16]\n"
        "stp x23, x24, [sp, 32]; stp x25, x26, [sp, 48]; stp x27, x28, [sp, 64]\n"
        "stp x29, x30, [sp, 80]; str x30, [sp, 96]; mov x2, sp; str x2, [x0]; mov sp, x1\n"
        "ldp x19, x20, [sp]; ldp x21, x22, [sp, 16]; ldp x23, x24, [sp, 32]\n"
        "ldp x25, x26, [sp, 48]; ldp x27, x28, [sp, 64]; ldp x29, x30, [sp, 80]\n"
        "ldr x2, [sp, 96]; add sp, sp, 112; ret x2");
#endif

enum { STACK_WORDS = 16384 };

static _Alignas(16) void *stack[STACK_WORDS];
static void *fiber = &stack[STACK_WORDS - SAVED_WORDS], *home;

LEAF(leaf);

NOINLINE void inner(void)
{
    for (int i = 0; i < 4; i++) {
        leaf();
        swap(&fiber, home);
    }
    USE(0);
}

NOINLINE void body(void)
{
    inner();
    leaf();
    swap(&fiber, home);
    USE(0);
}

NOINLINE void *visitor(void *unused)
{
    swap(&home, fiber);
    return unused;
}

int main(void)
{
    stack[STACK_WORDS - SAVED_WORDS + ENTRY_SLOT] = (void *)body;
    for (int turn = 0; turn < 5; turn++) {
        if (turn % 2)
            run_thread(visitor, NULL);
        else
            swap(&home, fiber);
    }
}
