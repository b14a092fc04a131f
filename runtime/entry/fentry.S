/* The hooks of gcc's -mfentry -minstrument-return=call, which it places after inlining. They
 * run with arguments or results in any register but %r11, and so must change no other. This is
 * fast.h's path, by hand, as a compiler would save three times as many registers. */
#include "entry/layout.h"

#ifdef __x86_64__

#define NEXT(field) (FRAME_SIZE + (field))

/* Leaves the lane in %r11. */
.macro if_fast_is_closed label
    mov gate(%rip), %rax
    test $1, %al
    jz \label
    mov this_lane@gottpoff(%rip), %r11
    mov %fs:(%r11), %r11
    cmp LANE_TICKET(%r11), %rax
    jne \label
.endm

.macro release_lane
    mov LANE_GATE(%r11), %rax
    mov %rax, LANE_TICKET(%r11)
.endm

.macro save first, rest:vararg
    push %\first
    .cfi_adjust_cfa_offset 8
    .ifnb \rest
    save \rest
    .endif
.endm

.macro restore first, rest:vararg
    .ifnb \rest
    restore \rest
    .endif
    pop %\first
    .cfi_adjust_cfa_offset -8
.endm

.macro function name
    .p2align 6
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end_function name
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
    .globl __fentry__, __return__

function __fentry__
    mov %rax, -8(%rsp)
    if_fast_is_closed .Lenter_slowly
    mov %rcx, -16(%rsp)
    mov %rdx, -24(%rsp)
    lea 8(%rsp), %rdx
    mov %rdx, LANE_TICKET(%r11)
    mov LANE_TOP(%r11), %rcx
    cmp LANE_DEEPEST(%r11), %rcx
    jae .Lenter_missed
    cmp LANE_LOW_WATER(%r11), %rdx
    jb .Lenter_missed

    /* frame_prepare, edge_signature into %rax, and edge_set into %rdx */
    mov %rdx, NEXT(FRAME_SP)(%rcx)
    mov 8(%rsp), %rax
    mov %rax, NEXT(FRAME_CALL_SITE)(%rcx)
    imul $HASH_MULTIPLIER, %rax, %rax
    add (%rsp), %rax
    imul .Lscatter(%rip), %rax
    sub %rdx, %rax
    mov (%rsp), %rdx
    mov %rdx, NEXT(FRAME_FUNCTION)(%rcx)
    mov %rdx, NEXT(FRAME_HOOK_PC)(%rcx)
    lea (%rax, %rdx, 8), %rax
    add FRAME_SP(%rcx), %rax
    mov FRAME_CONTEXT(%rcx), %edx
    lea (%rax, %rdx, HASH_STRIDE), %rdx
    and LANE_EDGE_MASK(%r11), %rdx
    add LANE_EDGES(%r11), %rdx
    add FRAME_TARGET(%rcx), %rax
    cmp (%rdx), %rax
    jne .Lenter_second_way
.Lenter_found:
    mov EDGE_TARGET(%rdx), %rax
    mov EDGE_TARGET + 4(%rdx), %edx
    add $FRAME_SIZE, %rcx
    mov %rax, FRAME_TARGET(%rcx)
    mov %rcx, LANE_TOP(%r11)
    mov LANE_RECORD(%r11), %rax
    mov %edx, THREAD_CURRENT(%rax)
    mov LANE_BASE(%r11), %rax
    lea (%rax, %rdx, 8), %rdx
    mov CONTEXT_CALLS(%rdx), %rax
    cmp CONTEXT_NEXT_TIMED(%rdx), %rax
    lea 1(%rax), %rax
    mov %rax, CONTEXT_CALLS(%rdx)
    jae .Lenter_timed
.Lenter_done:
    release_lane
    mov -8(%rsp), %rax
    mov -16(%rsp), %rcx
    mov -24(%rsp), %rdx
    ret

.Lenter_timed:
    mov LANE_CLOSED_TICKS(%r11), %rax
    mov %rax, FRAME_MARK(%rcx)
    mov %rsi, -32(%rsp)
    mov %rdx, %rsi
    rdtsc
    shl $32, %rdx
    or %rdx, %rax
    mov %rax, FRAME_START(%rcx)
    mov %rax, CONTEXT_OPENED_AT(%rsi)
    mov -32(%rsp), %rsi
    jmp .Lenter_done

.Lenter_second_way:
    add $EDGE_SIZE, %rdx
    cmp (%rdx), %rax
    je .Lenter_found
.Lenter_missed:
    release_lane
    mov -16(%rsp), %rcx
    mov -24(%rsp), %rdx
.Lenter_slowly:
    cmp $GATE_WHEN_SHUT, %rax
    mov -8(%rsp), %rax
    je .Lshut
    lea slow_fentry(%rip), %r11
    jmp call_keeping_registers
.Lshut:
    ret
end_function __fentry__

/* An untimed exit is one change of `top`, so it need not mark the lane busy. */
function __return__
    mov %rax, -8(%rsp)
    if_fast_is_closed .Lreturn_slowly
    mov LANE_TOP(%r11), %rax
    cmpw $0, FRAME_TAGS(%rax)
    jne .Lreturn_missed
    mov %rcx, -16(%rsp)
    lea 8(%rsp), %rcx
    cmp FRAME_SP(%rax), %rcx
    jne .Lreturn_elsewhere
    cmpq $0, FRAME_START(%rax)
    jne .Lreturn_timed
    subq $FRAME_SIZE, LANE_TOP(%r11)
    mov FRAME_CONTEXT - FRAME_SIZE(%rax), %eax
    mov LANE_RECORD(%r11), %r11
    mov %eax, THREAD_CURRENT(%r11)
    mov -8(%rsp), %rax
    mov -16(%rsp), %rcx
    ret

.Lreturn_timed:
    mov %rcx, LANE_TICKET(%r11)
    sub $16, %rsp
    .cfi_adjust_cfa_offset 16
    save rdx, rsi, rdi, r8, r9, r10, r11
    mov %r11, %rdi
    call hooks_return_timed
    test %rax, %rax
    jz 1f
    mov (%rsp), %rdi
    mov %rax, %rsi
    lea slow_finish_exit(%rip), %r11
    call call_keeping_registers
1:  restore rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    ret

.Lreturn_elsewhere:
    mov -16(%rsp), %rcx
.Lreturn_missed:
    xor %eax, %eax
.Lreturn_slowly:
    cmp $GATE_WHEN_SHUT, %rax
    mov -8(%rsp), %rax
    je .Lshut
    lea slow_return(%rip), %r11
    jmp call_keeping_registers
end_function __return__

/* Calls %r11 with %rdi, %rsi and, third, the caller's stack pointer, and keeps every register.
 * libc's string functions clear the upper halves of the vector registers, so those are saved
 * too: XSAVE's parts 1, 2 and 6, which end by offset 1664. Nothing that we call uses x87. */
#define XSAVE_PARTS 0x46
#define XSAVE_SIZE 1664
#define OSXSAVE_BIT 27

function call_keeping_registers
    save rbp
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    .irp register, rax, rbx, rcx, rdx, rsi, rdi, r8, r9, r10
    push %\register
    .endr
    sub $XSAVE_SIZE, %rsp
    and $-64, %rsp
    cmpb $0, xsave_support(%rip)
    jne 1f
    mov $1, %eax
    cpuid
    bt $OSXSAVE_BIT, %ecx
    mov $1, %al
    adc $0, %al
    mov %al, xsave_support(%rip)
    mov -16(%rbp), %rbx
1:  cmpb $2, xsave_support(%rip)
    je 2f
    fxsave (%rsp)
    lea 16(%rbp), %rdx
    call *%r11
    fxrstor (%rsp)
    jmp 3f
2:  xor %edx, %edx
    .irp offset, 512, 520, 528, 536, 544, 552, 560, 568
    mov %rdx, \offset(%rsp)
    .endr
    mov $XSAVE_PARTS, %eax
    xsave (%rsp)
    lea 16(%rbp), %rdx
    call *%r11
    xor %edx, %edx
    mov $XSAVE_PARTS, %eax
    xrstor (%rsp)
3:  lea -72(%rbp), %rsp
    .irp register, r10, r9, r8, rdi, rsi, rdx, rcx, rbx, rax, rbp
    pop %\register
    .endr
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
end_function call_keeping_registers

function slow_fentry
    mov %rdx, %rdi
    jmp hooks_fentry_slowly
end_function slow_fentry

function slow_return
    mov %rdx, %rdi
    jmp hooks_return_slowly
end_function slow_return

#ifdef KPRF_SHARED
    .globl twin__fentry__
    .set twin__fentry__, __fentry__
    .symver twin__fentry__, __fentry__@GLIBC_2.13
    .symver __fentry__, __fentry__@@@KPRF_1
#endif

    .section .rodata
    .p2align 3
.Lscatter:
    .quad HASH_SCATTER

    /* 0 until known, then 1 without XSAVE and 2 with it. */
    .lcomm xsave_support, 1

#endif

    .section .note.GNU-stack, "", %progbits
