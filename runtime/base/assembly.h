/* What the assembly files share. */
#ifndef KPRF_ASSEMBLY_H
#define KPRF_ASSEMBLY_H

/* clang-format off */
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

/* A program keeps its marks for indirect branch tracking and shadow stacks, or for BTI and PAC,
 * only if every object in it has them. */
    .pushsection .note.gnu.property, "a"
    .p2align 3
    .long 4, 16, 5
    .asciz "GNU"
#ifdef __x86_64__
    .long 0xc0000002, 4, 3, 0
#else
    .long 0xc0000000, 4, 7, 0
#endif
    .popsection

    .pushsection .note.GNU-stack, "", %progbits
    .popsection
/* clang-format on */

#endif
