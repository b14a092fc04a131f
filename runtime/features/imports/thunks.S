/* A thunk stands in a slot for an imported function of any signature and convention. It keeps the
 * registers across the entry hook, calls the function with a copy of the stack arguments, and keeps
 * them again across the exit hook. No return address is replaced, so exceptions, debuggers and
 * shadow stacks see an ordinary frame. */
#include "base/assembly.h"
#include "base/relay.h"
#include "features/imports/thunks.h"

#define PERSONALITY_ENCODING 0x1b /* four bytes, relative to their own address */

    .text
    .globl thunks, thunks_entered, thunks_relay_start, thunks_relay_end
    .hidden thunks, thunks_entered, thunks_relay_start, thunks_relay_end

#ifdef __x86_64__

#define INTEGERS RELAY_WORDS
#define BYTES 96
#define VECTOR_USE 104
#define KEEPS_ALL 105
#define THUNK 112
#define VECTORS 128
#define MASKS (VECTORS + 32 * 64)
#define FIXED (MASKS + 120)
#define CALLER_FP (FIXED - 8) /* the start of a thunk_frame */
/* A bit for each eight bytes of a register. XGETBV happens to set one in each group. */
#define YMM_IN_USE 0x0c
#define ZMM_IN_USE 0xf0
#define XGETBV_IN_USE 0x44

.macro each_vector action, move, family, numbers:vararg
    .irp number, \numbers
    .ifc \action, save
    \move %\family\()\number, VECTORS + 64 * \number(%rsp)
    .else
    \move VECTORS + 64 * \number(%rsp), %\family\()\number
    .endif
    .endr
.endm

/* Only as wide as they are in use: a wider load would slow down the SSE code that follows. */
.macro vectors action, numbers:vararg
    testb $YMM_IN_USE | ZMM_IN_USE, VECTOR_USE(%rsp)
    jnz 1f
    each_vector \action, movups, xmm, \numbers
    jmp 3f
1:  testb $ZMM_IN_USE, VECTOR_USE(%rsp)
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
2:  mov %al, VECTOR_USE(%rsp)
    vectors save, \numbers
.endm

/* The registers that only AVX-512 has. libc's string functions use them. */
.macro high_vectors action
    cmpb $VECTORS_512, imports_vectors(%rip)
    jb 6f
    each_vector \action, vmovups, zmm, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
    cmpb $0, imports_has_wide_masks(%rip)
    je 6f
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    .ifc \action, save
    kmovq %k\number, MASKS + 8 * \number(%rsp)
    .else
    kmovq MASKS + 8 * \number(%rsp), %k\number
    .endif
    .endr
6:
.endm

/* C keeps the others. */
.macro integers action
    .set .Lplace, INTEGERS
    .irp register, rax, rcx, rdx, rdi, rsi, r8, r9, r10, r11
    .ifc \action, save
    mov %\register, .Lplace(%rsp)
    .else
    mov .Lplace(%rsp), %\register
    .endif
    .set .Lplace, .Lplace + 8
    .endr
.endm

#define ALL_VECTORS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15

/* `usual` lists the vectors that matter under the usual convention, which is libc's. */
.macro keep_vectors action, usual:vararg
    cmpb $0, KEEPS_ALL(%rsp)
    jne 7f
    .ifc \action, save
    save_vectors \usual
    jmp 8f
7:  high_vectors save
    save_vectors ALL_VECTORS
    .else
    vectors restore, \usual
    jmp 8f
7:  high_vectors restore
    vectors restore, ALL_VECTORS
    .endif
8:
.endm

.macro restore_arguments
    keep_vectors restore, 0, 1, 2, 3, 4, 5, 6, 7
    integers restore
.endm

.macro hook name
    mov THUNK(%rsp), %rdi
    mov FIXED(%rsp), %rsi
    call \name
.endm

    .p2align 4
    .type thunks, @function
thunks:
    .cfi_startproc
    .set .Lindex, 0
    .rept THUNK_COUNT
    endbr64
    movw $.Lindex, -8(%rsp)
    .byte 0xe9 /* jmp, always with four bytes */
    .long call_import - . - 4
    .set .Lindex, .Lindex + 1
    .endr
    .cfi_endproc
    .size thunks, . - thunks

    .p2align 6
    .type call_import, @function
call_import:
    .cfi_startproc
    .cfi_personality PERSONALITY_ENCODING, imports_personality
    sub $FIXED, %rsp
    .cfi_adjust_cfa_offset FIXED
    integers save
    movzwl CALLER_FP(%rsp), %edi
    mov %rbp, CALLER_FP(%rsp)
    imul $IMPORT_SIZE, %edi, %eax
    lea imports(%rip), %rcx
    mov IMPORT_TARGET(%rcx, %rax), %rdx
    mov %rdx, RELAY_TARGET(%rsp)
    /* C cannot run on a stack that the caller has left unaligned. */
    test $15, %spl
    jnz .Ljump_with_vectors
    mov IMPORT_KEEPS_ALL(%rcx, %rax), %al
    mov %al, KEEPS_ALL(%rsp)
    imul $THUNK_SIZE, %edi, %edi
    lea thunks(%rip), %rax
    add %rax, %rdi
    mov %rdi, THUNK(%rsp)
    keep_vectors save, 0, 1, 2, 3, 4, 5, 6, 7
    mov %rsi, %rdx
    lea CALLER_FP(%rsp), %rsi
    call imports_plan
    mov %rax, BYTES(%rsp)
    cmp $PLAN_PASS, %rax
    je .Ljump
    hook hooks_enter
thunks_entered:
    cmpq $0, BYTES(%rsp)
    js .Lonly_count
    restore_arguments
    mov BYTES(%rsp), %rcx
    relay thunks_relay, FIXED, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768, MOST_BYTES
    integers save
    keep_vectors save, 0, 1
    hook hooks_exit
    keep_vectors restore, 0, 1
    integers restore
    relay_return FIXED

.Lonly_count:
    hook hooks_exit
.Ljump:
    keep_vectors restore, 0, 1, 2, 3, 4, 5, 6, 7
.Ljump_with_vectors:
    mov RELAY_TARGET(%rsp), %rax
    mov %rax, FIXED - 8(%rsp)
    integers restore
    add $FIXED, %rsp
    .cfi_adjust_cfa_offset -FIXED
    jmp *-8(%rsp)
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
thunks_relay_start:
    blr x16
    sub sp, x29, SAVED
thunks_relay_end:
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
