#include "features/signals/restart.h"

#ifdef __x86_64__

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/probe.h"
#include "base/sandbox.h"
#include "features/signals/actions.h"
#include "features/signals/masks.h"
#include "record/lane.h"

#define SYSCALL "\x0f\x05"
#define SYSCALL_SIZE 2
#define MOVE_TO_EAX 0xb8
#define CLEAR_EAX "\x31\xc0"
/* libc may load an argument or two between the call's number and the call. */
#define FURTHEST_NUMBER 16
#define STACK_DISARMS INT32_MIN /* SS_AUTODISARM */
#define SYS_EPOLL_PWAIT2 441
#define SYS_IO_URING_ENTER 426
#define NO_CALL (-1)

/* A system call leaves its return address in %rcx, so no code keeps a value there. We use it to
 * mark a call that we have wound back. */
#define WOUND_BACK 0x6b707266

/* What restart_resume copies to below the red zone, and pops once signals are open. */
struct resumption {
    uint64_t mask;
    greg_t rax, rdi, rsi, rdx, r10, rcx, r11, flags, rip;
};

HIDDEN __attribute__((noreturn)) void restart_resume(const ucontext_t *context,
                                                     struct resumption *rest);
extern HIDDEN const char restart_resume_end[];

static bool has_bytes(greg_t address, const char *bytes, size_t size)
{
    return probe_word((uintptr_t)address) == PROBE_READABLE &&
           probe_word((uintptr_t)address + size - 1) == PROBE_READABLE &&
           memcmp((const void *)address, bytes, size) == 0;
}

static bool has_just_failed(const greg_t *registers)
{
    return registers[REG_RAX] == -EINTR && registers[REG_RCX] == registers[REG_RIP];
}

/* The kernel has replaced the number by the result, so it is read from the code. */
static long number_of_call(greg_t call)
{
    const uint8_t *end = (const uint8_t *)call;
    int32_t number;

    if (!has_bytes(call, SYSCALL, SYSCALL_SIZE) ||
        probe_word((uintptr_t)call - FURTHEST_NUMBER) != PROBE_READABLE)
        return NO_CALL;
    if (has_bytes(call - 2, CLEAR_EAX, 2))
        return SYS_read;
    for (const uint8_t *at = end - 2; at >= end - FURTHEST_NUMBER; at--) {
        if (memcmp(at, SYSCALL, SYSCALL_SIZE) == 0)
            break;
        if (*at == MOVE_TO_EAX && at + 1 + sizeof number <= end) {
            memcpy(&number, at + 1, sizeof number);
            return number;
        }
    }
    return NO_CALL;
}

/* For these, the kernel has kept the time that is left. It forgets that at sigreturn. */
static bool kernel_can_continue(long number, const greg_t *registers)
{
    int operation = (int)registers[REG_RSI] & FUTEX_CMD_MASK;

    return number == SYS_poll || number == SYS_nanosleep ||
           (number == SYS_clock_nanosleep && !(registers[REG_RSI] & TIMER_ABSTIME)) ||
           (number == SYS_futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
            registers[REG_R10]);
}

/* These have done nothing when they fail with EINTR. */
static bool can_be_repeated(long number)
{
    static const short numbers[] = {
        SYS_poll,        SYS_ppoll,           SYS_select,       SYS_pselect6,
        SYS_epoll_wait,  SYS_epoll_pwait,     SYS_EPOLL_PWAIT2, SYS_IO_URING_ENTER,
        SYS_nanosleep,   SYS_clock_nanosleep, SYS_pause,        SYS_rt_sigsuspend,
        SYS_msgrcv,      SYS_msgsnd,          SYS_semop,        SYS_semtimedop,
        SYS_read,        SYS_readv,           SYS_recvfrom,     SYS_recvmsg,
        SYS_recvmmsg,    SYS_write,           SYS_writev,       SYS_sendto,
        SYS_sendmsg,     SYS_accept,          SYS_accept4,      SYS_rt_sigtimedwait,
        SYS_io_getevents};

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i] == number)
            return true;
    return false;
}

/* Where the call has the mask that it sleeps under, or 0. */
static uintptr_t passing_mask_of(long number, const greg_t *registers)
{
    switch (number) {
    case SYS_rt_sigsuspend:
        return (uintptr_t)registers[REG_RDI];
    case SYS_ppoll:
        return (uintptr_t)registers[REG_R10];
    case SYS_epoll_pwait:
    case SYS_EPOLL_PWAIT2:
        return (uintptr_t)registers[REG_R8];
    case SYS_pselect6:
        return registers[REG_R9] ? *(const uintptr_t *)registers[REG_R9] : 0;
    default:
        return 0;
    }
}

/* The program's signal has ended the call, but ours went first, and our return would block the
 * other again before its handler has run. Made again, the call takes it at once. */
static bool has_overtaken(long number, const ucontext_t *context)
{
    uintptr_t passing = passing_mask_of(number, context->uc_mcontext.gregs);
    uint64_t pending = 0;

    return passing && probe_word(passing) == PROBE_READABLE &&
           syscall(SYS_rt_sigpending, &pending, sizeof pending) == 0 &&
           pending & MASK_OF(&context->uc_sigmask) & ~*(const uint64_t *)passing;
}

/* epoll does not say how long it has waited, but the open call of its wrapper does. */
static void shorten_timeout(long number, greg_t *registers)
{
    const struct frame *wait = this_lane->record ? this_lane->top : NULL;
    int32_t ms = (int32_t)registers[REG_R10];

    if ((number != SYS_epoll_wait && number != SYS_epoll_pwait) || ms <= 0 || !wait ||
        !wait->start || !in_runtime(wait->function & ADDRESS_BITS))
        return;
    uint64_t waited = scale(clock_now() - wait->start, 1000, store_process->ticks_per_second);
    registers[REG_R10] = ms - (int32_t)MIN(waited, (uint64_t)ms);
}

static bool has_shadow_stack(void)
{
    uintptr_t pointer = 0;

    __asm__ volatile("rdsspq %0" : "+r"(pointer));
    return pointer != 0;
}

static bool can_skip_sigreturn(const ucontext_t *context)
{
    return context->uc_mcontext.fpregs && !(context->uc_stack.ss_flags & STACK_DISARMS) &&
           !has_shadow_stack() && !probe_is_under_valgrind() &&
           sandbox_allows(SYS_restart_syscall, (const long[SYSTEM_ARGUMENTS]){0}) &&
           sandbox_allows(SYS_rt_sigprocmask, (const long[SYSTEM_ARGUMENTS]){SIG_SETMASK});
}

static void resume(const ucontext_t *context)
{
    const greg_t *at = context->uc_mcontext.gregs;

    restart_resume(context,
                   &(struct resumption){MASK_OF(&context->uc_sigmask), at[REG_RAX], at[REG_RDI],
                                        at[REG_RSI], at[REG_RDX], at[REG_R10], at[REG_RCX],
                                        at[REG_R11], at[REG_EFL], at[REG_RIP]});
}

static bool is_continuing(const greg_t *registers)
{
    uintptr_t pc = (uintptr_t)registers[REG_RIP];

    return (pc >= (uintptr_t)restart_resume && pc < (uintptr_t)restart_resume_end) ||
           (registers[REG_RAX] == SYS_restart_syscall &&
            has_bytes(registers[REG_RIP], SYSCALL, SYSCALL_SIZE));
}

static void wind_back(greg_t *registers, long number)
{
    registers[REG_RAX] = number;
    registers[REG_RIP] -= SYSCALL_SIZE;
    registers[REG_RCX] = WOUND_BACK;
}

void restart_if_broken(ucontext_t *context, bool may_wake)
{
    greg_t *registers = context->uc_mcontext.gregs;
    int saved = errno;

    if (may_wake && has_just_failed(registers)) {
        long number = number_of_call(registers[REG_RIP] - SYSCALL_SIZE);
        /* Had a handler of the program's just returned, the first would fail as it should. */
        if (kernel_can_continue(number, registers) && can_skip_sigreturn(context)) {
            wind_back(registers, SYS_restart_syscall);
        } else if (can_be_repeated(number) &&
                   (has_overtaken(number, context) || actions_are_all_ours())) {
            shorten_timeout(number, registers);
            wind_back(registers, number);
        }
    }
    errno = saved;
    if (is_continuing(registers) && can_skip_sigreturn(context))
        resume(context);
}

void restart_forbid(ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;

    if (registers[REG_RCX] == WOUND_BACK && has_bytes(registers[REG_RIP], SYSCALL, SYSCALL_SIZE)) {
        registers[REG_RIP] += SYSCALL_SIZE;
        registers[REG_RAX] = -EINTR;
        registers[REG_RCX] = 0;
    } else if (has_just_failed(registers)) {
        registers[REG_RCX] = 0;
    }
}

#else

void restart_if_broken(ucontext_t *context, bool may_wake)
{
    (void)context;
    (void)may_wake;
}

void restart_forbid(ucontext_t *context)
{
    (void)context;
}

#endif
