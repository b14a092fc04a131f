/* The two places where C cannot go: into a handler with no frame of ours left, and out of one
 * without sigreturn. */
#include <sys/syscall.h>

#include "base/assembly.h"

    .text
    .globl signals_entry
    .hidden signals_entry

#ifdef __x86_64__

/* Fills a struct arrival: see actions.c. */
function signals_entry
    endbr64
    mov %rsp, %rax
    sub $40, %rsp
    .cfi_adjust_cfa_offset 40
    movslq %edi, %rdi
    mov %rdi, (%rsp)
    mov %rsi, 8(%rsp)
    mov %rdx, 16(%rsp)
    mov %rax, 24(%rsp)
    movq $0, 32(%rsp)
    mov %rsp, %rdi
    call actions_arrive
    mov (%rsp), %rdi
    mov 8(%rsp), %rsi
    mov 16(%rsp), %rdx
    mov 32(%rsp), %rcx
    mov 24(%rsp), %rsp
    .cfi_adjust_cfa_offset -40
    jrcxz 2f
    movb $0, (%rcx)
2:  test %rax, %rax
    jz 1f
    mov %rax, %r11
    xor %eax, %eax
    jmp *%r11
1:  ret
end_function signals_entry

#define GREG(index) (40 + 8 * (index))(%rdi)
#define FPREGS 224
#define XSAVE_MAGIC 0x46505853
#define RED_ZONE 128

.macro restore register
    pop \register
    .cfi_adjust_cfa_offset -8
.endm

    .globl restart_resume, restart_resume_end
    .hidden restart_resume, restart_resume_end

/* void restart_resume(const ucontext_t *context, struct resumption *rest): see restart.c. */
function restart_resume
    .cfi_undefined %rip
    mov FPREGS(%rdi), %rcx
    cmpl $XSAVE_MAGIC, 464(%rcx)
    jne 1f
    mov 472(%rcx), %eax
    mov 476(%rcx), %edx
    xrstor64 (%rcx)
    jmp 2f
1:  fxrstor64 (%rcx)
2:  mov GREG(0), %r8
    mov GREG(1), %r9
    mov GREG(4), %r12
    mov GREG(5), %r13
    mov GREG(6), %r14
    mov GREG(7), %r15
    mov GREG(10), %rbp
    mov GREG(11), %rbx
    /* Only now, as the signal's frame may lie there. */
    mov GREG(15), %rdi
    sub $80 + RED_ZONE, %rdi
    mov %rdi, %rdx
    mov $80, %ecx
    rep movsb
    mov %rdx, %rsi
    mov %rdx, %rsp
    .cfi_def_cfa_offset 80 + RED_ZONE
    .cfi_offset %rip, -8 - RED_ZONE
    mov $SYS_rt_sigprocmask, %eax
    mov $2, %edi /* SIG_SETMASK */
    xor %edx, %edx
    mov $8, %r10d
    syscall
    restore %rax
    restore %rax
    restore %rdi
    restore %rsi
    restore %rdx
    restore %r10
    restore %rcx
    restore %r11
    popfq
    .cfi_adjust_cfa_offset -8
    ret $RED_ZONE
restart_resume_end:
end_function restart_resume

#else

function signals_entry
    hint 34 /* bti c */
    mov x3, sp
    stp x29, x30, [sp, -64]!
    .cfi_adjust_cfa_offset 64
    .cfi_rel_offset x29, 0
    .cfi_rel_offset x30, 8
    sxtw x0, w0
    stp x0, x1, [sp, 16]
    stp x2, x3, [sp, 32]
    str xzr, [sp, 48]
    add x0, sp, 16
    bl actions_arrive
    mov x16, x0
    ldp x29, x30, [sp]
    .cfi_restore x29
    .cfi_restore x30
    ldp x0, x1, [sp, 16]
    ldp x2, x3, [sp, 32]
    ldr x5, [sp, 48]
    /* The kernel's frame record has moved with the rest. */
    add x4, sp, 64
    sub x4, x3, x4
    add x29, x29, x4
    mov sp, x3
    .cfi_adjust_cfa_offset -64
    cbz x5, 2f
    strb wzr, [x5]
2:  cbz x16, 1f
    br x16
1:  ret
end_function signals_entry

#endif
