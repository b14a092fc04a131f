/* All that differs between x86-64 and aarch64, and the compiler attributes that we use. */
#ifndef KPRF_ARCH_H
#define KPRF_ARCH_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

#include "kprf_format.h"

#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define EXPORT __attribute__((visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ROUND_UP(value, unit) (((value) + (unit)-1) / (unit) * (unit))
#define CACHE_LINE ((size_t)64)
#define SMALLEST_PAGE ((size_t)4096)
#define NS_PER_SECOND UINT64_C(1000000000)

/* Keeps stores in order as a signal handler on this thread sees them. */
#define signal_fence() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#define load_relaxed(place) __atomic_load_n(place, __ATOMIC_RELAXED)
#define load_acquire(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define store_release(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define atomic_add(place, value) __atomic_fetch_add(place, value, __ATOMIC_RELAXED)
#define atomic_or(place, value) __atomic_fetch_or(place, value, __ATOMIC_RELAXED)

#define CALLER_PC() ((uintptr_t)__builtin_return_address(0))
#define CALLER_SP() ((uintptr_t)__builtin_dwarf_cfa())
#define CALLER_FP() (*(const uintptr_t *)__builtin_frame_address(0))

/* The registers that unwinding needs. `link` matters on aarch64 only. */
struct registers {
    uintptr_t pc, sp, fp, link;
};

#if defined(__x86_64__)

#define ARCH_CLOCK KPRF_CLOCK_TSC
#define ARCH_LARGEST_PAGE 4096
#define ARCH_GLIBC_VERSION "GLIBC_2.2.5"
#define ARCH_CALL_PUSHES_RETURN true
#define ARCH_HAS_BTI false
#define ARCH_BREAKPOINT "\xcc"
#define ARCH_BREAKPOINT_ADVANCES 1
#define ARCH_SIGNAL_CONTEXT_OFFSET 0
#define ARCH_SIGRETURN "\x48\xc7\xc0\x0f\0\0\0\x0f"
enum { DWARF_FP = 6, DWARF_SP = 7, DWARF_RETURN = 16 };
enum { JMP_BUF_SP = 6, JMP_BUF_PC = 7, JMP_BUF_ROTATION = 17 };

INLINE uint64_t arch_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

/* The index of the highest set bit, XOR a constant of the CPU's. This is LZCNT where there is
 * one, and else BSR, which is slow on AMD's CPUs. */
INLINE uint64_t arch_scan_bits(uint64_t value)
{
    __asm__("lzcnt %0, %0" : "+r"(value) : : "cc");
    return value;
}

/* Subtracts in one instruction, which no signal can split. False if the CPU has none. */
INLINE bool arch_subtract_at_once(void *word, uint32_t amount)
{
    __asm__ volatile("subq %1, %0" : "+m"(*(uint64_t *)word) : "er"((uint64_t)amount) : "cc");
    return true;
}

/* No signal can split these two, but another thread may. The first takes one from a word's low 16
 * bits, unless they are 0. */
INLINE bool arch_count_down(uint64_t *word)
{
    bool was_zero;

    __asm__ volatile("decw %0" : "+m"(*word), "=@ccs"(was_zero));
    if (unlikely(was_zero))
        __asm__ volatile("incw %0" : "+m"(*word) : : "cc");
    return !was_zero;
}

INLINE bool arch_swap(uint64_t *word, uint64_t expected, uint64_t value)
{
    bool was_expected;

    __asm__ volatile("cmpxchgq %3, %0"
                     : "+m"(*word), "=@ccz"(was_expected), "+a"(expected)
                     : "r"(value));
    return was_expected;
}

INLINE void arch_capture(struct registers *now)
{
    __asm__ volatile("mov %%rbp, %2\n\tmov %%rsp, %1\n\tlea 0(%%rip), %0"
                     : "=r"(now->pc), "=m"(now->sp), "=m"(now->fp));
    now->link = 0;
}

INLINE struct registers arch_registers(const ucontext_t *context)
{
    const greg_t *saved = context->uc_mcontext.gregs;

    return (struct registers){(uintptr_t)saved[REG_RIP], (uintptr_t)saved[REG_RSP],
                              (uintptr_t)saved[REG_RBP], 0};
}

INLINE uintptr_t arch_code_address(uintptr_t return_address)
{
    return return_address;
}

/* Where a context that is at a function's first instruction will return to. */
INLINE uintptr_t arch_return_address(const ucontext_t *context)
{
    return *(const uintptr_t *)context->uc_mcontext.gregs[REG_RSP];
}

INLINE uint64_t arch_argument(const ucontext_t *context, unsigned index)
{
    static const int order[] = {REG_RDI, REG_RSI, REG_RDX, REG_RCX, REG_R8, REG_R9};

    return (uint64_t)context->uc_mcontext.gregs[order[index]];
}

INLINE void arch_set_pc(ucontext_t *context, uintptr_t pc)
{
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)pc;
}

INLINE bool arch_read_pmc(uint32_t index, uint64_t *value)
{
    uint32_t low, high;

    __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(index));
    *value = (uint64_t)high << 32 | low;
    return true;
}

#elif defined(__aarch64__)

#define ARCH_CLOCK KPRF_CLOCK_CNTVCT
#define ARCH_LARGEST_PAGE 65536
#define ARCH_GLIBC_VERSION "GLIBC_2.17"
#define ARCH_CALL_PUSHES_RETURN false
#define ARCH_HAS_BTI true
#define ARCH_BREAKPOINT "\0\0\x20\xd4"
#define ARCH_BREAKPOINT_ADVANCES 0
#define ARCH_SIGNAL_CONTEXT_OFFSET sizeof(siginfo_t)
#define ARCH_SIGRETURN "\x68\x11\x80\xd2\x01\0\0\xd4"
enum { DWARF_FP = 29, DWARF_SP = 31, DWARF_RETURN = 30 };
enum { JMP_BUF_SP = 13, JMP_BUF_PC = 11, JMP_BUF_ROTATION = 0 };

INLINE uint64_t arch_ticks(void)
{
    uint64_t ticks;

    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

INLINE uint64_t arch_scan_bits(uint64_t value)
{
    return (uint64_t)__builtin_clzll(value);
}

INLINE bool arch_subtract_at_once(void *word, uint32_t amount)
{
    (void)word;
    (void)amount;
    return false;
}

INLINE bool arch_swap(uint64_t *word, uint64_t expected, uint64_t value)
{
    return __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_RELAXED,
                                       __ATOMIC_RELAXED);
}

INLINE bool arch_count_down(uint64_t *word)
{
    uint64_t value = load_relaxed(word);

    return (uint16_t)value && arch_swap(word, value, value - 1);
}

INLINE void arch_capture(struct registers *now)
{
    __asm__ volatile("mov %2, x29\n\tmov %1, sp\n\tadr %0, .+4"
                     : "=&r"(now->pc), "=&r"(now->sp), "=&r"(now->fp));
    now->link = 0;
}

INLINE struct registers arch_registers(const ucontext_t *context)
{
    const mcontext_t *saved = &context->uc_mcontext;

    return (struct registers){saved->pc, saved->sp, saved->regs[29], saved->regs[30]};
}

/* Without the pointer-authentication bits. */
INLINE uintptr_t arch_code_address(uintptr_t return_address)
{
    return return_address & ((UINT64_C(1) << 48) - 1);
}

INLINE uintptr_t arch_return_address(const ucontext_t *context)
{
    return context->uc_mcontext.regs[30];
}

INLINE uint64_t arch_argument(const ucontext_t *context, unsigned index)
{
    return context->uc_mcontext.regs[index];
}

INLINE void arch_set_pc(ucontext_t *context, uintptr_t pc)
{
    context->uc_mcontext.pc = pc;
}

INLINE bool arch_read_pmc(uint32_t index, uint64_t *value)
{
    (void)index;
    *value = 0;
    return false;
}

#else
#error "kprf's runtime supports x86-64 and aarch64"
#endif

/* runtime.ld puts all our code between these two. */
extern HIDDEN const char runtime_text_start[], runtime_text_end[];

INLINE bool in_runtime(uintptr_t pc)
{
    return pc >= (uintptr_t)runtime_text_start && pc < (uintptr_t)runtime_text_end;
}

/* a * b / c, without overflow in between. */
INLINE uint64_t scale(uint64_t a, uint64_t b, uint64_t c)
{
    return (uint64_t)((__uint128_t)a * b / c);
}

/* xorshift64: the state must not be 0. */
INLINE uint64_t next_random(uint64_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 7;
    return *state ^= *state << 17;
}

/* 2^64 over the golden ratio. */
#define SCATTER_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

/* The high bits of the result are the good ones. */
INLINE uint64_t scatter(uint64_t value)
{
    return value * SCATTER_MULTIPLIER;
}

#endif
