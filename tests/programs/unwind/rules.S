/* Functions that spin, or call on, under each kind of unwind rule. Each takes a count, and a
 * function that it calls with that count unless it is null. */
#define BEGIN(name) .globl name; .type name, @function; name: .cfi_startproc
#define END(name) ret; .cfi_endproc; .size name, . - name
#define SPIN 1: dec %rdi; jnz 1b
#define WORK test %rsi, %rsi; jz 2f; call *%rsi; jmp 3f; 2: SPIN; 3:
    .text

/* As OpenSSL: the old stack pointer lies in the realigned frame. */
BEGIN(by_expression)
    mov %rsp, %rax
    .cfi_def_cfa_register %rax
    sub $128, %rsp
    and $-64, %rsp
    mov %rax, 40(%rsp)
    .cfi_escape 0x0f, 5, 0x77, 40, 0x06, 0x23, 8
    WORK
    mov 40(%rsp), %rsp
    .cfi_def_cfa %rsp, 8
END(by_expression)

/* As the loader: it lies in a register, which callees save and reuse. */
BEGIN(by_register)
    push %rbx
    .cfi_def_cfa_offset 16
    .cfi_offset %rbx, -16
    mov %rsp, %rbx
    .cfi_def_cfa_register %rbx
    and $-64, %rsp
    WORK
    mov %rbx, %rsp
    pop %rbx
    .cfi_def_cfa %rsp, 8
END(by_register)

/* As vfork: the return address does. */
BEGIN(return_in_register)
    pop %r11
    .cfi_def_cfa_offset 0
    .cfi_register %rip, %r11
    SPIN
    push %r11
    .cfi_def_cfa_offset 8
    .cfi_offset %rip, -8
END(return_in_register)

BEGIN(frame_pointer_in_register)
    mov %rbp, %r11
    .cfi_register %rbp, %r11
    xor %ebp, %ebp
    SPIN
    mov %r11, %rbp
    .cfi_restore %rbp
END(frame_pointer_in_register)

BEGIN(frame_pointer_in_red_zone)
    mov %rbp, -16(%rsp)
    .cfi_offset %rbp, -24
    xor %ebp, %ebp
    SPIN
    mov -16(%rsp), %rbp
    .cfi_restore %rbp
END(frame_pointer_in_red_zone)

/* The CFA is %rsp + 32, by way of the stack's operations, arithmetic and a loop:
 *     breg7 0; lit3; L: swap; const1s -4; abs; lit2; mul; plus; swap; lit1; minus; dup; bra L;
 *     drop; lit1; lit3; shl; plus
 * The return address is stored inverted, and the frame pointer in two halves. */
BEGIN(by_arithmetic)
    .cfi_escape 0x0f, 22, 0x77, 0, 0x33, 0x16, 0x09, 0xfc, 0x19, 0x32, 0x1e, 0x22, 0x16, 0x31, \
        0x1c, 0x12, 0x28, 0xf2, 0xff, 0x13, 0x31, 0x33, 0x24, 0x22
    .cfi_remember_state
    .cfi_def_cfa %rsp, 8
    sub $24, %rsp
    .cfi_restore_state
    notq 24(%rsp)
    .cfi_escape 0x16, 16, 4, 0x38, 0x1c, 0x06, 0x20
    mov %rbp, 5(%rsp)
    .cfi_escape 0x16, 6, 12, 0x77, 9, 0x94, 4, 0x08, 32, 0x24, 0x77, 5, 0x94, 4, 0x21
    xor %ebp, %ebp
    WORK
    mov 5(%rsp), %rbp
    .cfi_restore %rbp
    notq 24(%rsp)
    .cfi_offset %rip, -8
    add $24, %rsp
    .cfi_def_cfa %rsp, 8
END(by_arithmetic)

/* The signed forms, and more remembered rows than a small stack of them would hold. */
BEGIN(by_rare_instructions)
    sub $24, %rsp
    .cfi_escape 0x12, 7, 0x7e, 0x13, 0x7c, 0x15, 7, 0, 0x2f, 16, 0, 0x11, 16, 1
    .rept 9
    .cfi_remember_state
    .endr
    nop
    .cfi_escape 0x0e, 99
    .cfi_restore_state
    WORK
    add $24, %rsp
    .cfi_escape 0x0e, 8
END(by_rare_instructions)

/* Works on a stack that lies above its caller's. The old one's address is at the new one's top. */
BEGIN(on_other_stack)
    mov other_stack(%rip), %rax
    mov %rsp, (%rax)
    mov %rax, %rsp
    .cfi_escape 0x0f, 5, 0x77, 0, 0x06, 0x23, 8
    WORK
    mov (%rsp), %rsp
    .cfi_def_cfa %rsp, 8
END(on_other_stack)

    .section .note.GNU-stack, "", @progbits
