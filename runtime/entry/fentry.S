/* The hooks that kprf-cc places after inlining. They run with arguments, results or a caller's
 * values in any register, and so change nothing but the flags and the red zone. The fast path is
 * that of record/fast.h, by hand, as a compiler would save three times as many registers. */
#include "entry/hook_macros.h"

#ifdef __x86_64__

#define NEXT(field) (FRAME_SIZE + (field))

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

    .text

    .globl __fentry__, __return__, hooks_return, leave_fast_path
    .hidden hooks_return, leave_fast_path
    .set __return__, hooks_return

.macro read_clock
    rdtsc
    shl $32, %rdx
    or %rdx, %rax
.endm

.macro finish_entry
    release_lane
    mov -24(%rsp), %rcx
    mov -32(%rsp), %rdx
    return_to_program
.endm

/* fast_push(), up to the comparison that tells whether the call is timed. Takes the call's stack
 * pointer in %rdx, and leaves its context in %rcx. */
.macro push_frame checks_site=0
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
    add FRAME_TAIL(%rcx), %rdx
    movq $0, NEXT(FRAME_TAIL)(%rcx)
    lea (%rax, %rdx, 8), %rax
    add FRAME_SP(%rcx), %rax
    mov FRAME_CONTEXT(%rcx), %edx
    lea (%rax, %rdx, HASH_STRIDE), %rdx
    and LANE_EDGE_MASK(%r11), %rdx
    add LANE_EDGES(%r11), %rdx
    add FRAME_TARGET(%rcx), %rax
    cmp (%rdx), %rax
    jne 2f
1:
    .if \checks_site
    mov EDGE_SITE(%rdx), %rax
    cmpb $0, SITE_STATE(%rax)
    jne .Lenter_missed
    .endif
    mov LANE_BASE(%r11), %rax
    cmpl $0, HEADER_IS_ASKED(%rax)
    jne .Lenter_missed
    mov EDGE_ARC(%rdx), %rax
    mov %rax, NEXT(FRAME_ARC)(%rcx)
    incq ARC_CALLS(%rax)
    mov EDGE_TARGET(%rdx), %rax
    mov EDGE_TARGET + 4(%rdx), %edx
    mov %rax, NEXT(FRAME_TARGET)(%rcx)
    mov LANE_BASE(%r11), %rax
    add $FRAME_SIZE, %rcx
    mov %rcx, LANE_TOP(%r11)
    mov LANE_RECORD(%r11), %rcx
    mov %edx, THREAD_CURRENT(%rcx)
    lea (%rax, %rdx, REF_UNIT), %rcx
    mov CONTEXT_CALLS(%rcx), %rax
    lea 1(%rax), %rdx
    mov %rdx, CONTEXT_CALLS(%rcx)
    cmp CONTEXT_NEXT_TIMED(%rcx), %rax
.endm

/* Follows the code that follows push_frame. */
.macro second_way
2:  add $EDGE_SIZE, %rdx
    cmp (%rdx), %rax
    je 1b
    jmp .Lenter_missed
.endm

/* Starts the call at the reading in %rax. */
.macro start_frame
    mov LANE_TOP(%r11), %rdx
    mov %rax, CONTEXT_OPENED_AT(%rcx)
    mov LANE_CLOSED_TICKS(%r11), %rcx
    mov %rcx, FRAME_MARK(%rdx)
    mov %rax, FRAME_START(%rdx)
.endm

/* untimed_edge(): takes the signature in %rax, and leaves the edge in %rcx and its site in %rax. */
.macro find_untimed_edge otherwise
    mov %rax, %rcx
    and LANE_EDGE_MASK(%r11), %rcx
    add LANE_EDGES(%r11), %rcx
    cmp (%rcx), %rax
    je 3f
    add $EDGE_SIZE, %rcx
    cmp (%rcx), %rax
    jne \otherwise
3:  mov EDGE_SITE(%rcx), %rax
    cmpb $0, SITE_STATE(%rax)
    je \otherwise
.endm

function __fentry__
    export __kprf_enter
    if_fast_is_closed .Lenter_slowly
    mov %rcx, -24(%rsp)
    mov %rdx, -32(%rsp)
    lea 8(%rsp), %rdx
    mov %rdx, LANE_TICKET(%r11)
    cmpb $0, LANE_TIMES_ALL(%r11)
    jne .Lenter_timing_all
    cmpb $0, LANE_COUNTS_FIRST(%r11)
    je .Lenter_framed

    /* quick_count(), for a call that is known by its return address */
    cmp LANE_JUMP_SP(%r11), %rdx
    je .Lenter_missed
    mov LANE_TOP(%r11), %rcx
    cmp FRAME_SP(%rcx), %rdx
    je .Lenter_framed
    imul $HASH_MULTIPLIER, 8(%rsp), %rax
    mov (%rsp), %rcx
    add %rcx, %rax
    imul .Lscatter(%rip), %rax
    lea (%rax, %rcx, 8), %rax
    add LANE_SALT(%r11), %rax
    find_untimed_edge .Lenter_framed
    mov EDGE_ARC(%rcx), %rax
    decw ARC_COUNTDOWN(%rax)
    js .Lenter_due
    release_lane
    mov -24(%rsp), %rcx
    mov -32(%rsp), %rdx
    return_to_program

.Lenter_due:
    incw ARC_COUNTDOWN(%rax)
    jmp .Lenter_missed

.Lenter_framed:
    push_frame checks_site=1
    jae .Lenter_timed
.Lenter_untimed:
    finish_entry
    second_way

.Lenter_timed:
    read_clock
    start_frame
    finish_entry

    .p2align 4
.Lenter_timing_all:
    read_clock
    mov %rax, -40(%rsp)
    lea 8(%rsp), %rdx
    push_frame
    jb .Lenter_untimed
    mov -40(%rsp), %rax
    start_frame
    finish_entry
    second_way

.Lenter_missed:
    release_lane
    mov -24(%rsp), %rcx
    mov -32(%rsp), %rdx
.Lenter_slowly:
    mov $IS_FENTRY, %r11d
    jmp leave_fast_path
    end_export __kprf_enter
end_function __fentry__

/* An untimed exit is one change of `top`, so it need not mark the lane busy. */
function hooks_return
    export __kprf_exit
    if_fast_is_closed .Lreturn_slowly
    mov %rcx, -24(%rsp)
    lea 8(%rsp), %rcx
1:  unless_top_is_plain .Lreturn_missed
    cmpq $0, FRAME_START(%rax)
    jne .Lreturn_timed
    subq $FRAME_SIZE, LANE_TOP(%r11)
    /* The frame below has the same stack pointer if it made a tail call, and then it ends too. */
    cmp FRAME_SP - FRAME_SIZE(%rax), %rcx
    je 1b
    mov FRAME_CONTEXT - FRAME_SIZE(%rax), %eax
    mov LANE_RECORD(%r11), %r11
    mov %eax, THREAD_CURRENT(%r11)
    mov -24(%rsp), %rcx
    return_to_program

.Lreturn_timed:
    mov %rcx, LANE_TICKET(%r11)
    sub $24, %rsp
    .cfi_adjust_cfa_offset 24
    save rdx
    read_clock
    save rsi, rdi, r8, r9, r10
    mov %r11, %rdi
    mov %rax, %rsi
    call hooks_return_timed
    test %rax, %rax
    jz 1f
    mov this_lane@gottpoff(%rip), %rdi
    mov %fs:(%rdi), %rdi
    mov %rax, %rsi
    lea slow_finish_exit(%rip), %r11
    call call_keeping_vectors
1:  restore rax, r11, rcx, rdx, rsi, rdi, r8, r9, r10
    ret

    /* quick_pass_exit(), but for spot checks */
.Lreturn_missed:
    mov %rcx, LANE_TICKET(%r11)
    cmp LANE_SPOT_SP(%r11), %rcx
    je 2f
    mov (%rsp), %rax
    lea HASH_EXIT(, %rax, 8), %rax
    find_untimed_edge 2f
    cmpl $1, SITE_PATIENCE(%rax)
    jl 1f
    je 2f
    decl SITE_PATIENCE(%rax)
1:  release_lane
    mov -24(%rsp), %rcx
    return_to_program

2:  release_lane
    mov -24(%rsp), %rcx
.Lreturn_slowly:
    mov $IS_RETURN, %r11d
    jmp leave_fast_path
    end_export __kprf_exit
end_function hooks_return

/* %r11 says which hook this is, and the program's %rax and %r11 are in the red zone. If C returns
 * a size to copy, this sets the carry flag and leaves the size for tails.S. */
function leave_fast_path
    cmpq $GATE_WHEN_SHUT, gate(%rip)
    jne 1f
    cmpb $0, config(%rip)
    jne 1f
    return_to_program
1:  sub $16, %rsp
    .cfi_adjust_cfa_offset 16
    save rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbp
    .cfi_offset %rbp, -96
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    and $-16, %rsp
    lea 96(%rbp), %rdi
    mov %r11d, %esi
    call hooks_try_quickly
    cmp $-1, %rax
    jne 2f
    lea 96(%rbp), %rdi
    mov 8(%rbp), %esi
    lea hooks_go_slowly(%rip), %r11
    call call_keeping_vectors
2:  mov %rbp, %rsp
    .cfi_def_cfa_register %rsp
    restore rbp
    .cfi_restore %rbp
    restore r11, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    mov (%rsp), %rcx
    mov %rax, (%rsp)
    neg %rax
    mov %rcx, %rax
    mov -16(%rsp), %rcx
    lea 8(%rsp), %rsp
    .cfi_adjust_cfa_offset -8
    ret
end_function leave_fast_path

/* Calls %r11 with %rdi and %rsi, and keeps the vector registers. libc's string functions clear
 * their upper halves, and use zmm16 and up and the masks, so all are saved: XSAVE's parts 1, 2 and
 * 5 to 7. Nothing that we call uses x87. */
#define XSAVE_PARTS 0xe6
#define FXSAVE_SIZE 512
#define XSAVE_SIZE_TO_256 832
#define XSAVE_SIZE_TO_512 2688
#define XSAVE_ZMM_BIT 6
#define OSXSAVE_BIT 27

function call_keeping_vectors
    mov %r11, %rdx
    lea keep_vectors(%rip), %r9
    jmp work_stack_switch
end_function call_keeping_vectors

/* The same on the work stack, with the function in %rdx. */
function keep_vectors
    endbr64
    mov %rdx, %r11
    save rbp
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    push %rbx
    .cfi_offset %rbx, -24
    mov vectors_size(%rip), %ebx
    test %ebx, %ebx
    jnz 1f
    mov $1, %eax
    cpuid
    mov $FXSAVE_SIZE, %ebx
    bt $OSXSAVE_BIT, %ecx
    jnc 4f
    xor %ecx, %ecx
    xgetbv
    mov $XSAVE_SIZE_TO_256, %ebx
    bt $XSAVE_ZMM_BIT, %eax
    jnc 4f
    mov $XSAVE_SIZE_TO_512, %ebx
4:  mov %ebx, vectors_size(%rip)
1:  sub %rbx, %rsp
    and $-64, %rsp
    cmp $FXSAVE_SIZE, %ebx
    jne 2f
    fxsave (%rsp)
    call *%r11
    fxrstor (%rsp)
    jmp 3f
    /* XRSTOR faults unless the rest of the header is zero. */
2:  xor %edx, %edx
    .irp offset, 512, 520, 528, 536, 544, 552, 560, 568
    mov %rdx, \offset(%rsp)
    .endr
    mov $XSAVE_PARTS, %eax
    xsave (%rsp)
    call *%r11
    mov %rax, %rbx
    xor %edx, %edx
    mov $XSAVE_PARTS, %eax
    xrstor (%rsp)
    mov %rbx, %rax
3:  mov -8(%rbp), %rbx
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    .cfi_restore %rbx
    ret
end_function keep_vectors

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

    /* 0 until known. */
    .lcomm vectors_size, 4

#endif
