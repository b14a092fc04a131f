/* What the x86-64 hooks in fentry.S and tails.S share. */
#ifndef KPRF_HOOK_MACROS_H
#define KPRF_HOOK_MACROS_H

#include "base/assembly.h"
#include "entry/layout.h"

/* clang-format off */
/* Saves %rax and %r11 in the red zone, and leaves the lane in %r11. */
.macro if_fast_is_closed label
    mov %rax, -8(%rsp)
    mov %r11, -16(%rsp)
    mov gate(%rip), %rax
    test $1, %al
    jz \label
    mov this_lane@gottpoff(%rip), %r11
    mov %fs:(%r11), %r11
    cmp LANE_TICKET(%r11), %rax
    jne \label
.endm

.macro return_to_program
    mov -8(%rsp), %rax
    mov -16(%rsp), %r11
    ret
.endm

/* An object from kprf-cc calls NAME, and has a weak thunk of that name that jumps to NAME_1. In a
 * program that links the archive, our NAME takes the thunk's place, and needs no landing pad. */
.macro export name
    .globl \name, \name\()_1
    .protected \name
    .type \name, @function
    .type \name\()_1, @function
\name\()_1:
    endbr64
\name:
.endm

.macro end_export name
    .size \name, . - \name
    .size \name\()_1, . - \name\()_1
.endm

/* Leaves the top frame in %rax, or goes to the label if it is not the caller's or has tags. */
.macro unless_top_is_plain label
    mov LANE_TOP(%r11), %rax
    cmpw $0, FRAME_TAGS(%rax)
    jne \label
    cmp FRAME_SP(%rax), %rcx
    jne \label
.endm
/* clang-format on */

#endif
