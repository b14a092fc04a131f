/* The hooks that kprf-cc places on aarch64; launcher/aarch64.h has their forms. Each keeps all
 * registers but the flags around the C that does its work. Its caller has pushed the function's
 * return address, and our own goes just below that, so C sees the stack as it is on x86-64. */
#include "base/assembly.h"
#include "entry/layout.h"

#ifdef __aarch64__

    .arch_extension sve

#define SAVED 160
#define SMALLEST_ROOM_BITS 6
#define ROOM_BITS SMALLEST_ROOM_BITS, 7, 8, 9, 10, 11, 12, 13 /* up to LARGEST_COPY */

/* An object from kprf-cc calls NAME, and has a weak thunk of that name that jumps to NAME_1. */
.macro hook name, which
    .globl \name, \name\()_1
    .protected \name
    .type \name\()_1, @function
    .p2align 4
    .type \name, @function
\name:
\name\()_1:
    .cfi_startproc
    hint 34 /* bti c */
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x30, \which
    b run_hook
    .cfi_endproc
    .size \name, . - \name
    .size \name\()_1, . - \name
.endm

.macro integers pair
    \pair x0, x1, [sp]
    \pair x2, x3, [sp, 16]
    \pair x4, x5, [sp, 32]
    \pair x6, x7, [sp, 48]
    \pair x8, x9, [sp, 64]
    \pair x10, x11, [sp, 80]
    \pair x12, x13, [sp, 96]
    \pair x14, x15, [sp, 112]
    \pair x16, x17, [sp, 128]
.endm

    .text

    hook __kprf_enter, IS_FENTRY
    hook __kprf_exit, IS_RETURN
    hook __kprf_tail, IS_TAIL
    hook __kprf_tail_local, IS_TAIL_LOCAL

/* x30 says which hook this is. It returns with the carry flag clear. */
function run_hook
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    .cfi_def_cfa_register x29
    sub sp, sp, SAVED
    integers stp
    stp x18, x30, [sp, 144]
    add x0, x29, 16
    mov w1, w30
    bl hooks_try_fast
    cmn x0, 1
    b.ne 1f
    add x0, x29, 16
    ldr w1, [sp, 152]
    bl go_slowly
1:  mov x30, x0
    integers ldp
    ldr x18, [sp, 144]
    cbnz x30, go_through
    cmn xzr, xzr
    mov sp, x29
    ldp x29, x30, [sp], 16
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    ret
end_function run_hook

/* Makes the tail call as an ordinary call, with a copy of x30 bytes of the stack; see
 * record/tails.h. Then runs the exit hook, and returns with the carry flag set. To an unwinder, our
 * frame is that of the function that made the tail call:
 *
 *     x29 + 24   x16, which the jump may go by
 *     x29 + 16   the function's return address
 *     x29 + 8    the address of the latest jump that went through here
 *     x29 - 8    the stack pointer at the call
 *     x29 - 16   the hook's return address
 *
 * Below that is room for the copy. It is a power of two, and each has a call of its own. */
function go_through
    .cfi_def_cfa x29, 32
    .cfi_offset x29, -32
    .cfi_offset x30, -16
    ldr x16, [x29, 8]
    str x16, [x29, -16]
    add x16, x16, 12
    str x16, [x29, 8]
    mov x16, 1 << SMALLEST_ROOM_BITS
    b 2f
1:  lsl x16, x16, 1
2:  cmp x16, x30
    b.lo 1b
    sub x17, x29, 16
    sub x17, x17, x16
    mov sp, x17
    str x17, [x29, -8]
3:  sub x30, x30, 8
    add x17, x29, 32
    ldr x17, [x17, x30]
    str x17, [sp, x30]
    cbnz x30, 3b
    /* The landing pad before the jump. */
    ldr x30, [x29, 8]
    sub x30, x30, 4
    mov x17, x16
    ldr x16, [x29, 24]
    .irp bits, ROOM_BITS
    tbnz x17, \bits, .Lcall\bits
    .endr

    .globl tails_relay_start, tails_relay_end
    .hidden tails_relay_start, tails_relay_end
tails_relay_start:
    .irp bits, ROOM_BITS
.Lcall\bits:
    blr x30
    b tails_relay_end
    .endr
tails_relay_end:

    /* If the callee has popped its arguments, so do we. */
    ldp x17, x16, [x29, -16]
    mov x30, sp
    sub x16, x30, x16
    add x30, x29, 16
    ldr x29, [x29]
    .cfi_def_cfa x30, 16
    .cfi_restore x29
    mov sp, x30
    .cfi_def_cfa_register sp
    bl __kprf_exit
    mov x30, x17
    ldr x17, [sp]
    add sp, sp, x16
    str x17, [sp]
    cmp xzr, xzr
    ret
end_function go_through

.macro each_register move, family, offset, numbers:vararg
    .irp number, \numbers
    .ifc \family, q
    \move q\number, [sp, 16 * \number]
    .else
    \move \family\number, [sp, \offset + \number, mul vl]
    .endif
    .endr
.endm

#define LOW 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define HIGH 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

/* The predicates take the room of two vectors. */
.macro scalable_vectors move
    each_register \move, p, 0, LOW
    each_register \move, z, 2, LOW, HIGH
.endm

#define IS_KNOWN_BIT 0
#define HAS_SVE_BIT 1
#define HAS_SME_BIT 2

/* Calls hooks_go_slowly(), and keeps the vector registers as wide as they are. A function may run
 * in SME's streaming mode, where C's own vector instructions are not allowed. */
function go_slowly
    stp x29, x30, [sp, -32]!
    .cfi_def_cfa_offset 32
    .cfi_offset x29, -32
    .cfi_offset x30, -24
    mov x29, sp
    .cfi_def_cfa_register x29
    /* It may be too early for libc, but the kernel answers these two. */
    adrp x2, extensions
    ldr w3, [x2, :lo12:extensions]
    tbnz w3, IS_KNOWN_BIT, 1f
    mov w3, 1 << IS_KNOWN_BIT
    mrs x4, id_aa64pfr0_el1
    tst x4, 0xf << 32
    cset w4, ne
    bfi w3, w4, HAS_SVE_BIT, 1
    mrs x4, id_aa64pfr1_el1
    tst x4, 0xf << 24
    cset w4, ne
    bfi w3, w4, HAS_SME_BIT, 1
    str w3, [x2, :lo12:extensions]
1:  mov x2, 0
    tbz w3, HAS_SME_BIT, 2f
    mrs x2, s3_3_c4_c2_2 /* svcr, whose lowest bit is set while streaming */
2:  mrs x4, fpsr
    stp x2, x4, [x29, 16]
    tbnz x2, 0, 3f
    tbnz w3, HAS_SVE_BIT, 3f
    sub sp, sp, 32 * 16
    each_register str, q, 0, LOW, HIGH
    bl hooks_go_slowly
    each_register ldr, q, 0, LOW, HIGH
    b 6f

3:  addvl sp, sp, -32
    addvl sp, sp, -2
    scalable_vectors str
    tbz x2, 0, 4f
    .inst 0xd503427f /* smstop sm */
4:  bl hooks_go_slowly
    ldr x2, [x29, 16]
    tbz x2, 0, 5f
    .inst 0xd503437f /* smstart sm */
5:  scalable_vectors ldr
6:  ldr x4, [x29, 24]
    msr fpsr, x4
    mov sp, x29
    ldp x29, x30, [sp], 32
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    ret
end_function go_slowly

    .local extensions
    .comm extensions, 4, 4

#endif
