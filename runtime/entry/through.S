/* Makes a tail call as an ordinary call, so that its end is seen: see record/tails.h. kprf-cc emits
 *
 *     call __kprf_tail; jc __kprf_through; jmp callee
 *
 * The hook leaves its return address and the size to copy just below the stack pointer. To an
 * unwinder, our frame is that of the function that made the tail call. */
#include "base/assembly.h"

#ifdef __x86_64__

#define BRANCH_SIZE 6

    .text
    .globl __kprf_through, __kprf_through_1, hooks_through_return
    .hidden hooks_through_return
    .protected __kprf_through
    .set __kprf_through_1, __kprf_through

function __kprf_through
    endbr64
    lea -24(%rsp), %rsp
    .cfi_adjust_cfa_offset 24
    mov %rbp, (%rsp)
    .cfi_offset %rbp, -32
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    push %rax
    push %rcx
    addq $BRANCH_SIZE, 16(%rbp)

    /* The copy keeps the arguments' alignment, which a vector may need up to 64. */
    mov 8(%rbp), %rcx
    lea 48 + 63(%rcx), %rax
    and $-64, %rax
    neg %rax
    lea 32(%rbp, %rax), %rsp
1:  mov 32 - 8(%rbp, %rcx), %rax
    mov %rax, -8(%rsp, %rcx)
    sub $8, %rcx
    jnz 1b

    mov -8(%rbp), %rax
    mov -16(%rbp), %rcx
    notrack call *16(%rbp)
hooks_through_return:
    lea 24(%rbp), %rsp
    mov (%rbp), %rbp
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    /* Not a jump, as the hook takes the word below its return address for the function's. */
    call hooks_return
    ret
end_function __kprf_through

#endif
