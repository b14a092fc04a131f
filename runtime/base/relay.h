/* An x86-64 frame that makes a call on another's behalf, with a copy of its stack arguments.
 *
 * It assumes nothing of the callee's convention: arguments may be in any register, no register
 * need survive, and the callee may pop its arguments. So there is no frame pointer. Each size of
 * copy has a call instruction of its own instead, whose unwind entry knows the frame's size. */
#ifndef KPRF_RELAY_H
#define KPRF_RELAY_H

/* The words at the bottom of the frame's fixed part. */
#define RELAY_TARGET 0
#define RELAY_ANCHOR 8  /* the stack pointer at the call */
#define RELAY_POPPED 16 /* how many bytes the callee popped */
#define RELAY_WORDS 24

#ifdef __ASSEMBLER__

/* clang-format off */
.macro relay_tier name, fixed, room
    .cfi_def_cfa_offset \fixed + 8
    cmp $\room, %rcx
    ja 3f
    sub $\room, %rsp
    .cfi_adjust_cfa_offset \room
    mov %rsp, \room + RELAY_ANCHOR(%rsp)
1:  mov \room + \fixed(%rsp, %rcx), %rax
    mov %rax, -8(%rsp, %rcx)
    sub $8, %rcx
    ja 1b
    mov \room + RELAY_WORDS(%rsp), %rax
    mov \room + RELAY_WORDS + 8(%rsp), %rcx
    /* notrack call *room(%rsp), in the long form, so that its last four bytes give the room. */
    .byte 0x3e, 0xff, 0x94, 0x24
    .long \room + RELAY_TARGET
    cmp %rsp, \room + RELAY_ANCHOR(%rsp)
    jne 2f
    add $\room, %rsp
    .cfi_adjust_cfa_offset -\room
    jmp \name\()_end
    .cfi_undefined %rip
2:  push $\room
    jmp .L\name\()_popped
    .cfi_offset %rip, -8
3:
.endm

/* Calls RELAY_TARGET with a copy of %rcx bytes, from 8 to the last of the rooms. The fixed part of
 * the frame and its return address take a multiple of 64 bytes, so a vector among the arguments
 * stays aligned. The callee's %rax and %rcx are the two words above RELAY_WORDS. Every return
 * address lies between NAME_start and NAME_end. */
.macro relay name, fixed, rooms:vararg
    .if (\fixed + 8) % 64
    .error "the copy would not be aligned"
    .endif
    .globl \name\()_start, \name\()_end
    .hidden \name\()_start, \name\()_end
\name\()_start:
    movq $0, RELAY_POPPED(%rsp)
    .irp room, \rooms
    relay_tier \name, \fixed, \room
    .endr
    ud2

    /* Steps back until the anchor is where it should be. The room is on the stack. */
    .cfi_undefined %rip
.L\name\()_popped:
    push %rax
    push %rcx
    mov 16(%rsp), %rcx
    lea 24(%rsp), %rax
1:  sub $8, %rax
    cmp %rax, RELAY_ANCHOR(%rax, %rcx)
    jne 1b
    add %rax, %rcx
    mov %rcx, 16(%rsp)
    neg %rax
    lea 24(%rsp, %rax), %rax
    mov %rax, RELAY_POPPED(%rcx)
    pop %rcx
    pop %rax
    pop %rsp
    .cfi_offset %rip, -8
\name\()_end:
.endm

/* Leaves the fixed part and returns, popping for the caller what the callee popped. */
.macro relay_return fixed
    cmpq $0, RELAY_POPPED(%rsp)
    jne 1f
    .cfi_remember_state
    add $\fixed, %rsp
    .cfi_adjust_cfa_offset -\fixed
    ret
    .cfi_restore_state
1:  mov %rax, RELAY_TARGET(%rsp)
    mov RELAY_POPPED(%rsp), %rax
    lea \fixed(%rsp, %rax), %rax
    mov %rax, RELAY_POPPED(%rsp)
    .cfi_undefined %rip
    push \fixed(%rsp)
    pop (%rax)
    mov RELAY_TARGET(%rsp), %rax
    mov RELAY_POPPED(%rsp), %rsp
    ret
    .cfi_offset %rip, -8
.endm
/* clang-format on */

#endif

#endif
