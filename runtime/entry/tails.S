/* The hooks of tail calls: see record/tails.h. kprf-cc emits
 *
 *     call __kprf_tail; jc __kprf_through; jmp callee
 */
#include "base/relay.h"
#include "entry/hook_macros.h"

#ifdef __x86_64__

#define BRANCH_SIZE 6

    .text

/* The fast path of slow_tail(). To go through our frame, it sets the carry flag, and leaves its
 * return address and the size to copy just below the stack pointer. */
.macro tail_hook name, which, goes_through
function hooks_\name
    export __kprf_\name
    if_fast_is_closed 4f
    mov %rcx, -24(%rsp)
    lea 8(%rsp), %rcx
    unless_top_is_plain 3f
    mov (%rsp), %rcx
    mov %rcx, FRAME_TAIL(%rax)
    lea 8(%rsp), %rcx
    cmpb $0, \goes_through(%r11)
    je 1f
    cmp LANE_THROUGH_LIMIT(%r11), %rax
    ja 1f
    lea tails_relay_start(%rip), %r11
    sub (%rcx), %r11
    cmp $-RELAY_CODE_SIZE, %r11
    jb 2f
1:  movq $0, FRAME_HOOK_PC(%rax)
    mov -24(%rsp), %rcx
    clc
    return_to_program

    /* The caller is the first frame below that did not make a tail call. */
2:  sub $FRAME_SIZE, %rax
    cmp FRAME_SP(%rax), %rcx
    je 2b
    /* The distance between the two frames' ends. */
    mov FRAME_TARGET(%rax), %r11d
    and $TARGET_SIZE_MASK, %r11d
    add FRAME_SP(%rax), %r11
    sub %rcx, %r11
    sub $16, %r11
    test $7, %r11b
    jnz 3f
    cmp $QUICK_COPY, %r11
    jae 3f
    add $8, %r11
    mov -8(%rsp), %rax
    mov %r11, -8(%rsp)
    mov -16(%rsp), %r11
    mov -24(%rsp), %rcx
    stc
    ret

3:  mov -24(%rsp), %rcx
4:  mov $\which, %r11d
    jmp leave_fast_path
    end_export __kprf_\name
end_function hooks_\name
.endm

    .globl __kprf_through, __kprf_through_1
    .protected __kprf_through
    .set __kprf_through_1, __kprf_through

/* Makes the jump as an ordinary call. To an unwinder, our frame is that of the function that made
 * the tail call. */
function __kprf_through
    endbr64
    lea -THROUGH_FIXED(%rsp), %rsp
    .cfi_adjust_cfa_offset THROUGH_FIXED
    mov %rax, RELAY_WORDS(%rsp)
    mov %rcx, RELAY_WORDS + 8(%rsp)
    addq $BRANCH_SIZE, THROUGH_FIXED - 8(%rsp)
    mov THROUGH_FIXED - 8(%rsp), %rax
    mov %rax, RELAY_TARGET(%rsp)
    mov THROUGH_FIXED - 16(%rsp), %rcx
    relay tails_relay, THROUGH_FIXED, 64, 128, 192, 256, 384, 512, 768, 1024, 2048, 4096, LARGEST_COPY
    .set RELAY_CODE_SIZE, tails_relay_end - tails_relay_start
    cmpq $0, RELAY_POPPED(%rsp)
    jne 2f
    .cfi_remember_state
    add $THROUGH_FIXED, %rsp
    .cfi_adjust_cfa_offset -THROUGH_FIXED
    /* Not a jump, as the hook takes the word below its return address for the function's. */
    call hooks_return
    ret
    .cfi_restore_state

    /* The hook would overwrite our frame, so the count waits in the arguments that were popped. */
2:  push RELAY_POPPED(%rsp)
    pop THROUGH_FIXED + 8(%rsp)
    add $THROUGH_FIXED, %rsp
    .cfi_adjust_cfa_offset -THROUGH_FIXED
    call hooks_return
    sub $THROUGH_FIXED, %rsp
    .cfi_adjust_cfa_offset THROUGH_FIXED
    push THROUGH_FIXED + 8(%rsp)
    pop RELAY_POPPED(%rsp)
    relay_return THROUGH_FIXED
end_function __kprf_through

    tail_hook tail, IS_TAIL, LANE_GOES_THROUGH
    tail_hook tail_local, IS_TAIL_LOCAL, LANE_LOCAL_GOES_THROUGH

/* An object from kprf-cc 0.1 must load to be told that it needs rebuilding. */
    .globl __kprf_tail_libc_1
    .set __kprf_tail_libc_1, __kprf_tail_1

#endif
