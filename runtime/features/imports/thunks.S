/* A thunk stands in a slot for an imported function of any signature. It keeps the argument
 * registers across the entry hook, calls the function with a copy of the stack arguments, and keeps
 * the result across the exit hook. No return address is replaced, so exceptions, debuggers and
 * shadow stacks see an ordinary frame. */
#include "base/assembly.h"
#include "features/imports/thunks.h"

#define PERSONALITY_ENCODING 0x1b /* four bytes, relative to their own address */

    .text
    .globl thunks, thunks_entered, thunks_returned
    .hidden thunks, thunks_entered, thunks_returned

#ifdef __x86_64__

#define THUNK -8
#define TARGET -16
#define BYTES -24
#define VECTOR_USE -32
#define INTEGERS -96
#define VECTORS (INTEGERS - 8 * 64)
/* A bit for each eight bytes of a register. XGETBV happens to set one in each group. */
#define YMM_IN_USE 0x0c
#define ZMM_IN_USE 0xf0
#define XGETBV_IN_USE 0x44

.macro each_vector action, move, family, numbers:vararg
    .irp number, \numbers
    .ifc \action, save
    \move %\family\()\number, VECTORS + 64 * \number(%rbp)
    .else
    \move VECTORS + 64 * \number(%rbp), %\family\()\number
    .endif
    .endr
.endm

/* Only as wide as they are in use: a wider load would slow down the SSE code that follows. */
.macro vectors action, numbers:vararg
    testb $YMM_IN_USE | ZMM_IN_USE, VECTOR_USE(%rbp)
    jnz 1f
    each_vector \action, movups, xmm, \numbers
    jmp 3f
1:  testb $ZMM_IN_USE, VECTOR_USE(%rbp)
    jnz 2f
    each_vector \action, vmovups, ymm, \numbers
    jmp 3f
2:  each_vector \action, vmovups, zmm, \numbers
3:
.endm

/* XGETBV is slow on AMD's CPUs, and a test of 512 bits would slow down some of Intel's. */
.macro save_vectors numbers:vararg
    xor %eax, %eax
    cmpb $VECTORS_256, imports_vectors(%rip)
    jb 2f
    je 1f
    cmpb $VECTORS_512, imports_vectors(%rip)
    je 4f
    vpxord %zmm16, %zmm16, %zmm16
    .irp number, \numbers
    vporq %zmm\number, %zmm16, %zmm16
    .endr
    vptestmq %zmm16, %zmm16, %k1
    kmovw %k1, %eax
    jmp 2f
4:  mov $1, %ecx
    xgetbv
    and $XGETBV_IN_USE, %eax
    jmp 2f
1:  mov $YMM_IN_USE, %eax
    .irp number, \numbers
    vptest .Lupper_half(%rip), %ymm\number
    jnz 2f
    .endr
    xor %eax, %eax
2:  mov %al, VECTOR_USE(%rbp)
    vectors save, \numbers
.endm

.macro integers action, registers:vararg
    .set .Lplace, INTEGERS
    .irp register, \registers
    .ifc \action, save
    mov %\register, .Lplace(%rbp)
    .else
    mov .Lplace(%rbp), %\register
    .endif
    .set .Lplace, .Lplace + 8
    .endr
.endm

.macro restore_arguments
    vectors restore, 0, 1, 2, 3, 4, 5, 6, 7
    integers restore, rax, rdx, rdi, rsi, rcx, r8, r9, r10
.endm

.macro hook name
    mov THUNK(%rbp), %rdi
    mov 8(%rbp), %rsi
    call \name
.endm

    .p2align 4
    .type thunks, @function
thunks:
    .cfi_startproc
    .rept THUNK_COUNT
1:  endbr64
    lea 1b(%rip), %r11
    .byte 0xe9 /* jmp, always with four bytes */
    .long call_import - . - 4
    .endr
    .cfi_endproc
    .size thunks, . - thunks

    .p2align 6
    .type call_import, @function
call_import:
    .cfi_startproc
    .cfi_personality PERSONALITY_ENCODING, imports_personality
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    lea VECTORS(%rbp), %rsp
    and $-16, %rsp
    mov %r11, THUNK(%rbp)
    integers save, rax, rdx, rdi, rsi, rcx, r8, r9, r10
    save_vectors 0, 1, 2, 3, 4, 5, 6, 7
    mov %rsi, %rdx
    mov %rbp, %rsi
    mov %r11, %rdi
    call imports_plan
    mov %rax, BYTES(%rbp)
    mov %rdx, TARGET(%rbp)
    cmp $PLAN_PASS, %rax
    je .Ljump
    hook hooks_enter
thunks_entered:
    mov BYTES(%rbp), %rcx
    test %rcx, %rcx
    js .Lonly_count

    /* The copy is aligned like the original, for vectors passed on the stack. */
    lea 16(%rbp), %rsi
    mov %rsp, %rax
    sub %rcx, %rax
    sub %rsi, %rax
    and $-64, %rax
    lea (%rax, %rsi), %rsp
    jmp 5f
4:  movups (%rsi, %rcx), %xmm8
    movups %xmm8, (%rsp, %rcx)
5:  sub $16, %rcx
    jae 4b
    restore_arguments
    call *TARGET(%rbp)
thunks_returned:
    lea VECTORS(%rbp), %rsp
    and $-16, %rsp
    integers save, rax, rdx
    save_vectors 0, 1
    hook hooks_exit
    vectors restore, 0, 1
    integers restore, rax, rdx
    .cfi_remember_state
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
    .cfi_restore_state

.Lonly_count:
    hook hooks_exit
.Ljump:
    restore_arguments
    mov TARGET(%rbp), %r11
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    jmp *%r11
    .cfi_endproc
    .size call_import, . - call_import

    .section .rodata
    .p2align 5
.Lupper_half:
    .quad 0, 0, -1, -1

#else

#define THUNK 72
#define BYTES 80
#define TARGET 88
#define VECTORS 96
#define SAVED 224

/* x9 points at the saved registers. */
.macro arguments pair, single
    \pair x0, x1, [x9]
    \pair x2, x3, [x9, 16]
    \pair x4, x5, [x9, 32]
    \pair x6, x7, [x9, 48]
    \single x8, [x9, 64]
    \pair q0, q1, [x9, VECTORS]
    \pair q2, q3, [x9, VECTORS + 32]
    \pair q4, q5, [x9, VECTORS + 64]
    \pair q6, q7, [x9, VECTORS + 96]
.endm

.macro results pair
    \pair x0, x1, [sp]
    \pair q0, q1, [sp, VECTORS]
    \pair q2, q3, [sp, VECTORS + 32]
.endm

.macro hook name
    ldr x0, [sp, THUNK]
    ldr x1, [x29, 8]
    bl \name
.endm

.macro leave_frame
    mov sp, x29
    ldp x29, x30, [sp], 16
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
.endm

    .p2align 4
    .type thunks, %function
thunks:
    .cfi_startproc
    .rept THUNK_COUNT
1:  hint 34 /* bti c */
    adr x16, 1b
    b call_import
    nop
    .endr
    .cfi_endproc
    .size thunks, . - thunks

    .type call_import, %function
call_import:
    .cfi_startproc
    .cfi_personality PERSONALITY_ENCODING, imports_personality
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    .cfi_def_cfa_register x29
    sub sp, sp, SAVED
    mov x9, sp
    arguments stp, str
    str x16, [sp, THUNK]
    mov x2, x1
    mov x1, x29
    mov x0, x16
    bl imports_plan
    stp x0, x1, [sp, BYTES]
    cmp x0, PLAN_PASS
    b.eq .Ljump
    hook hooks_enter
thunks_entered:
    ldp x10, x16, [sp, BYTES]
    tbnz x10, 63, .Lonly_count

    mov x9, sp
    sub sp, sp, x10
    add x11, x29, 16
    b 5f
4:  ldr q16, [x11, x10]
    str q16, [sp, x10]
5:  subs x10, x10, 16
    b.hs 4b
    arguments ldp, ldr
    blr x16
thunks_returned:
    sub sp, x29, SAVED
    results stp
    hook hooks_exit
    results ldp
    .cfi_remember_state
    leave_frame
    ret
    .cfi_restore_state

.Lonly_count:
    hook hooks_exit
.Ljump:
    mov x9, sp
    ldr x16, [sp, TARGET]
    arguments ldp, ldr
    leave_frame
    br x16
    .cfi_endproc
    .size call_import, . - call_import

#endif
