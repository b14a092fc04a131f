/* See work_stack.h. The registers that a callee must keep are saved on the caller's stack, where a
 * garbage collector looks for the program's pointers. */
#include "base/assembly.h"

    .text
    .globl work_stack_switch, work_stack_switch_end
    .hidden work_stack_switch, work_stack_switch_end

function work_stack_switch
#ifdef __x86_64__
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    push %rbx
    .cfi_offset %rbx, -24
    .irp register, r12, r13, r14, r15, rdi, rsi, rdx, rcx, r8, r9
    push %\register
    .endr
    push $0
    mov %rsp, %rdi
    /* A hook's caller may have left the stack unaligned. */
    and $-16, %rsp
    call work_stack_claim
    mov %rax, %rbx
    test %rax, %rax
    cmovnz %rax, %rsp
    mov -48(%rbp), %rdi
    mov -56(%rbp), %rsi
    mov -64(%rbp), %rdx
    mov -72(%rbp), %rcx
    mov -80(%rbp), %r8
    call *-88(%rbp)
    test %rbx, %rbx
    jz 1f
    lea -96(%rbp), %rsp
    and $-16, %rsp
    mov %rbx, %rdi
    mov %rax, %rbx
    call work_stack_release
    mov %rbx, %rax
1:  mov -8(%rbp), %rbx
    .cfi_restore %rbx
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
#else
    stp x29, x30, [sp, -16]!
    .cfi_adjust_cfa_offset 16
    .cfi_rel_offset x29, 0
    .cfi_rel_offset x30, 8
    mov x29, sp
    .cfi_def_cfa_register x29
    sub sp, sp, 144
    stp xzr, x19, [sp]
    .cfi_offset x19, -152
    stp x0, x1, [sp, 16]
    stp x2, x3, [sp, 32]
    stp x4, x5, [sp, 48]
    stp x20, x21, [sp, 64]
    stp x22, x23, [sp, 80]
    stp x24, x25, [sp, 96]
    stp x26, x27, [sp, 112]
    str x28, [sp, 128]
    mov x0, sp
    bl work_stack_claim
    mov x19, x0
    ldp x0, x1, [sp, 16]
    ldp x2, x3, [sp, 32]
    ldp x4, x5, [sp, 48]
    cbz x19, 1f
    mov sp, x19
1:  blr x5
    cbz x19, 2f
    sub sp, x29, 144
    str x0, [sp, 16]
    mov x0, x19
    bl work_stack_release
    ldr x0, [sp, 16]
2:  ldr x19, [sp, 8]
    .cfi_restore x19
    mov sp, x29
    ldp x29, x30, [sp], 16
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
#endif
    ret
work_stack_switch_end:
end_function work_stack_switch
