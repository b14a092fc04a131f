/* The hooks of gcc's -mfentry -minstrument-return=call, which it places after inlining. They
 * run with arguments or results in any register, and so must change none. */
#include "calls/fast.h"
#include "calls/hooks.h"
#include "calls/slow.h"

#ifdef __x86_64__

#define KEEPS_REGISTERS __attribute__((no_caller_saved_registers, aligned(64)))

/* 0 until known, then 1 without XSAVE and 2 with it. */
HIDDEN uint8_t fentry_xsave_support;

/* Calls %rax with the hook's stack pointer, %rdi, as its argument, and keeps every register.
 * libc's string functions clear the upper halves of the vector registers, so those are saved
 * too: XSAVE's parts 1, 2 and 6, which end by offset 1664. Nothing that we call uses x87. */
__asm__(".text\n"
        ".macro each_register operation, first, rest:vararg\n"
        "    \\operation %\\first\n"
        "    .ifnb \\rest\n"
        "    each_register \\operation, \\rest\n"
        "    .endif\n"
        ".endm\n"
        ".type call_keeping_registers, @function\n"
        "call_keeping_registers:\n"
        "    .cfi_startproc\n"
        "    push %rbp\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset %rbp, -16\n"
        "    mov %rsp, %rbp\n"
        "    .cfi_def_cfa_register %rbp\n"
        "    each_register push, rax, rbx, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"
        "    .cfi_offset %rbx, -32\n"
        "    sub $1664, %rsp\n"
        "    and $-64, %rsp\n"
        "    cmpb $0, fentry_xsave_support(%rip)\n"
        "    jne 1f\n"
        "    mov $1, %eax\n"
        "    cpuid\n"
        "    bt $27, %ecx\n"
        "    mov $1, %al\n"
        "    adc $0, %al\n"
        "    mov %al, fentry_xsave_support(%rip)\n"
        "1:  cmpb $2, fentry_xsave_support(%rip)\n"
        "    je 2f\n"
        "    fxsave (%rsp)\n"
        "    call *-8(%rbp)\n"
        "    fxrstor (%rsp)\n"
        "    jmp 3f\n"
        "2:  xor %edx, %edx\n"
        "    .irp offset, 512, 520, 528, 536, 544, 552, 560, 568\n"
        "    mov %rdx, \\offset(%rsp)\n"
        "    .endr\n"
        "    mov $0x46, %eax\n"
        "    xsave (%rsp)\n"
        "    call *-8(%rbp)\n"
        "    xor %edx, %edx\n"
        "    mov $0x46, %eax\n"
        "    xrstor (%rsp)\n"
        "3:  lea -80(%rbp), %rsp\n"
        "    each_register pop, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rbx, rax, rbp\n"
        "    .cfi_def_cfa %rsp, 8\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size call_keeping_registers, . - call_keeping_registers\n");

/* Just below `sp` is the hook's return address, and at `sp` the function's. */
INLINE struct call call_at(uintptr_t sp)
{
    const uintptr_t *words = (const uintptr_t *)sp;

    return (struct call){words[-1], words[0], words[-1], sp};
}

static void enter_slowly(uintptr_t sp)
{
    struct call call = call_at(sp);

    slow_enter(call.function, call.call_site, call.hook_pc, sp);
}

static void return_slowly(uintptr_t sp)
{
    struct call call = call_at(sp);

    slow_exit(0, call.call_site, call.hook_pc, sp);
}

/* The compiler sees no call here, so it saves only the registers that the fast path uses. */
INLINE void go_slowly(void (*function)(uintptr_t), uintptr_t sp)
{
    __asm__ volatile("call call_keeping_registers" : : "a"(function), "D"(sp) : "memory", "cc");
}

EXPORT KEEPS_REGISTERS void __fentry__(void)
{
    if (unlikely(!fast_hook(call_at(CALLER_SP()), true, true)))
        go_slowly(enter_slowly, CALLER_SP());
}

EXPORT KEEPS_REGISTERS void __return__(void)
{
    if (unlikely(!fast_hook((struct call){.sp = CALLER_SP()}, false, true)))
        go_slowly(return_slowly, CALLER_SP());
}

ALSO_AS_GLIBC(__fentry__, "GLIBC_2.13");

#endif
