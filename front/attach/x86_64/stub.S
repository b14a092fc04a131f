#include <sys/syscall.h>

#include "attach/x86_64/stub.h"

#define SIG_SETMASK 2
#define READ_WRITE 3
#define PRIVATE_ANONYMOUS 0x22
/* x87, SSE, AVX, AVX-512 and APX. Nothing that we call touches AMX's tiles. */
#define SAVED_STATE 0x800e7
#define SAVED_STATE_SIZE 4096

.macro label name
    .globl stub_\name
stub_\name:
.L\name:
.endm

.macro system number
    mov $\number, %eax
    syscall
.endm

.macro set_mask
    mov $SIG_SETMASK, %edi
    mov $8, %r10d
    system SYS_rt_sigprocmask
.endm

    .section .rodata
label start
label return_address
    .quad 0
.Lall_signals:
    .quad -1

label enter
    lea .Lall_signals(%rip), %rsi
    mov %rsp, %rdx
    set_mask
    xor %edi, %edi
    mov $STUB_STACK_SIZE, %esi
    mov $READ_WRITE, %edx
    mov $PRIVATE_ANONYMOUS, %r10d
    or $-1, %r8
    xor %r9d, %r9d
    system SYS_mmap
    test %rax, %rax
    js .Lunmap
    mov %rax, %rbx
    mov %rsp, %rbp
    lea STUB_STACK_SIZE - SAVED_STATE_SIZE(%rbx), %rsp
    mov $SAVED_STATE, %eax
    xor %edx, %edx
    xsave64 (%rsp)
    fninit
    cld
    call *%r15
    mov %rax, %r15
    mov (%r15), %r14d
    jmp .Lask
label call
    call *%r12
    mov %rax, %r13
.Lask:
    system SYS_getpid
label asked
    mov %r14d, (%r15)
    mov $SAVED_STATE, %eax
    xor %edx, %edx
    xrstor64 (%rsp)
    mov %rbp, %rsp
    mov %rbx, %rax
.Lunmap:
    /* If there was no stack to be had, this fails and does nothing. */
    mov %rax, %rdi
    mov $STUB_STACK_SIZE, %esi
    system SYS_munmap
label unmapped
    mov %rsp, %rsi
    xor %edx, %edx
    set_mask
.Lgo_back:
    .irp register, rax, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
    pop %\register
    .endr
    popfq
    ret $STUB_RED_ZONE

label finish_transfer
    syscall
    mov %rbp, %rsp
    test %rax, %rax
    js .Lgo_back
    add %rax, 8(%rsp)
    jmp .Lgo_back

label catch
    push .Lreturn_address(%rip)
    push %rax
    push %rcx
    push %r11
    system SYS_getpid
label caught
    pop %r11
    pop %rcx
    pop %rax
    ret

label return_one
    mov $1, %eax
    ret
label end

    .section .note.GNU-stack, "", @progbits
