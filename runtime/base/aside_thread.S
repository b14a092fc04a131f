/* void aside_thread(long flags, void (*run)(void *), void *errand): see aside.c.
 *
 * The new thread goes on down the caller's stack, so the caller uses no more of it until the kernel
 * has cleared the thread's id. */
#include <sys/syscall.h>

#include "base/assembly.h"

    .text
    .globl aside_thread
    .hidden aside_thread

#ifdef __x86_64__

function aside_thread
    push %rsi
    .cfi_adjust_cfa_offset 8
    push $0
    .cfi_adjust_cfa_offset 8
    mov %rdx, %r9
    lea -8(%rsp), %rsi
    mov %rsp, %rdx
    mov %rsp, %r10
    mov %fs:0, %r8
    mov $SYS_clone, %eax
    syscall
    test %rax, %rax
    jz 3f
    js 2f
    mov %rsp, %rdi
    xor %esi, %esi
    xor %r10d, %r10d
1:  mov (%rsp), %edx
    test %edx, %edx
    jz 2f
    mov $SYS_futex, %eax
    syscall
    jmp 1b
2:  add $16, %rsp
    .cfi_adjust_cfa_offset -16
    ret

3:  .cfi_undefined %rip
    mov %r9, %rdi
    call *16(%rsp)
    xor %edi, %edi
    mov $SYS_exit, %eax
    syscall
end_function aside_thread

#else

function aside_thread
    str xzr, [sp, -16]!
    .cfi_adjust_cfa_offset 16
    mov x9, x1
    mov x10, x2
    mov x1, sp
    mov x2, sp
    mrs x3, tpidr_el0
    mov x4, sp
    mov x8, SYS_clone
    svc 0
    cbz x0, 3f
    tbnz x0, 63, 2f
1:  mov x0, sp
    ldar w2, [x0]
    cbz w2, 2f
    mov x1, 0
    mov x3, 0
    mov x8, SYS_futex
    svc 0
    b 1b
2:  add sp, sp, 16
    .cfi_adjust_cfa_offset -16
    ret

3:  .cfi_undefined x30
    mov x0, x10
    blr x9
    mov x0, 0
    mov x8, SYS_exit
    svc 0
end_function aside_thread

#endif
