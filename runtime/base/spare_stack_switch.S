/* uint64_t spare_stack_switch(uintptr_t argument, uint64_t (*work)(uintptr_t), char *top) */
#include "base/assembly.h"

    .text
    .globl spare_stack_switch
    .hidden spare_stack_switch

function spare_stack_switch
#ifdef __x86_64__
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rdx, %rsp
    call *%rsi
    leave
    .cfi_def_cfa %rsp, 8
#else
    stp x29, x30, [sp, -16]!
    .cfi_adjust_cfa_offset 16
    .cfi_rel_offset x29, 0
    .cfi_rel_offset x30, 8
    mov x29, sp
    .cfi_def_cfa_register x29
    mov sp, x2
    blr x1
    mov sp, x29
    ldp x29, x30, [sp], 16
    .cfi_def_cfa sp, 0
#endif
    ret
end_function spare_stack_switch
