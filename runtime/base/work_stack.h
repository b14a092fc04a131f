/* A hook or a wrapper runs on whatever stack the program has, which may be a small fiber's. So all
 * but its quickest paths move to a work stack.
 *
 * These belong to the process, and each is claimed for one call. A thread mostly gets the one that
 * it had last, and a handler that interrupts it gets another. The program's handlers themselves run
 * on the program's stack: see features/signals/signal_stacks.h. Signal handlers may call these. */
#ifndef KPRF_WORK_STACK_H
#define KPRF_WORK_STACK_H

#include "base/arch.h"

#define WORK_STACK_SIZE ((size_t)64 * 1024)

/* It lies at the top of its stack. */
struct work_stack {
    _Alignas(CACHE_LINE) uint64_t claim; /* a count of claims, above the anchor's address or 0 */
    struct work_stack *next;
    uint64_t mask; /* to put back, if `is_masked` */
    bool is_masked;
    bool is_moving_frame; /* a signal's frame is on its way to the program's stack */
};

extern HIDDEN enum work_stack_use {
    WORK_STACK_NEVER,  /* the program's handlers might run there */
    WORK_STACK_MASKED, /* only with signals blocked */
    WORK_STACK_FREELY,
} work_stack_use;

/* In work_stack_switch.S, which changes no vector register. */
HIDDEN uintptr_t work_stack_switch(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e,
                                   void (*function)(void));
HIDDEN struct work_stack *work_stack_claim(uint64_t *anchor);
HIDDEN void work_stack_release(struct work_stack *stack);
extern HIDDEN const char work_stack_switch_end[];

/* Calls the function with up to five integers or pointers, and returns its word. It runs in place
 * if the caller is on a stack of ours already, or if there is none to be had. */
#define ON_WORK_STACK(...) ON_WORK_STACK_WITH(__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define ON_WORK_STACK_WITH(function, a, b, c, d, e, ...)                              \
    work_stack_switch((uintptr_t)(a), (uintptr_t)(b), (uintptr_t)(c), (uintptr_t)(d), \
                      (uintptr_t)(e), (void (*)(void))(function))

/* NULL if the address is on none that is claimed. */
struct work_stack *work_stack_holding(uintptr_t sp);

/* The lowest word of the switch's frame, on the stack that it was called on. */
uintptr_t work_stack_anchor(const struct work_stack *stack);
/* The registers of the switch's caller. */
struct registers work_stack_caller(const struct work_stack *stack);

/* Where the stack pointer was when it left the program's stack, if it has. */
uintptr_t work_stack_program_sp(uintptr_t sp);

INLINE bool work_stack_is_switch(uintptr_t pc)
{
    return pc >= (uintptr_t)work_stack_switch && pc < (uintptr_t)work_stack_switch_end;
}

#endif
