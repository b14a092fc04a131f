/* This runs before a hook has saved the vector registers, so it and all that it calls are built
 * without them. */
#include "base/work_stack.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alternate.h"

#define ONE_CLAIM (UINT64_C(1) << 48)
#define ANCHOR_BITS (ONE_CLAIM - 1)
#define MOST_STACKS 4096
#define SUSPECTS_AT_ONCE 4
/* From the anchor up to the saved frame pointer. */
#define SWITCH_FRAME_SIZE (ARCH_CALL_PUSHES_RETURN ? 96 : 144)

struct memory {
    char room[WORK_STACK_SIZE - sizeof(struct work_stack)];
    struct work_stack top;
};

enum work_stack_use work_stack_use;

/* One needs no system call, which a filter may forbid. The others follow it in a list. */
static struct memory first;
static uint32_t count;
static THREAD_LOCAL struct work_stack *latest;

/* A hook may run before there is thread-local storage, so the compiler must not read this early. */
static struct work_stack *latest_stack(void)
{
    return *(struct work_stack *volatile *)&latest;
}

static bool holds(const struct work_stack *stack, uintptr_t sp)
{
    return (uintptr_t)stack - sp <= sizeof first.room;
}

/* The anchor holds this for as long as the switch's frame lives. */
static uint32_t token_of(const struct work_stack *stack, uint64_t claim)
{
    return (uint32_t)((uintptr_t)stack / WORK_STACK_SIZE << 16 | claim / ONE_CLAIM) | 1U << 31;
}

static bool take(struct work_stack *stack, uint64_t seen, uint64_t *anchor)
{
    uint64_t claim = (seen & ~ANCHOR_BITS) + ONE_CLAIM + (uintptr_t)anchor;

    *anchor = token_of(stack, claim);
    return __atomic_compare_exchange_n(&stack->claim, &seen, claim, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_RELAXED);
}

static bool take_if_free(struct work_stack *stack, uint64_t *anchor)
{
    uint64_t seen = load_relaxed(&stack->claim);

    return !(seen & ANCHOR_BITS) && take(stack, seen, anchor);
}

/* A handler may have jumped out of the call. The kernel compares, as the anchor may be unmapped. */
static bool take_if_abandoned(struct work_stack *stack, uint64_t *anchor)
{
    uint64_t seen = load_acquire(&stack->claim);
    bool is_gone = syscall(SYS_futex, seen & ANCHOR_BITS, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, &count,
                           token_of(stack, seen)) != 0 &&
                   (errno == EAGAIN || errno == EFAULT);

    return is_gone && take(stack, seen, anchor);
}

static struct work_stack *reclaim(uint64_t *anchor)
{
    static struct work_stack *suspect;

    for (uint32_t i = 0; i < SUSPECTS_AT_ONCE && i <= load_relaxed(&count); i++) {
        struct work_stack *stack = load_acquire(&suspect);
        stack = stack ? stack : &first.top;
        store_release(&suspect, load_acquire(&stack->next));
        if (take_if_abandoned(stack, anchor))
            return stack;
    }
    return NULL;
}

static struct work_stack *add(uint64_t *anchor)
{
    struct memory *memory = load_relaxed(&count) < MOST_STACKS
                                ? mmap(NULL, sizeof *memory, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                                : MAP_FAILED;

    if (memory == MAP_FAILED)
        return NULL;
    struct work_stack *stack = &memory->top;
    take(stack, 0, anchor);
    while (!__atomic_compare_exchange_n(&first.top.next, &stack->next, stack, false,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    atomic_add(&count, 1);
    return stack;
}

static NOINLINE struct work_stack *find(uint64_t *anchor)
{
    struct work_stack *stack = &first.top;
    int saved = errno;

    while (stack && !take_if_free(stack, anchor))
        stack = load_acquire(&stack->next);
    if (!stack && !(stack = reclaim(anchor)))
        stack = add(anchor);
    errno = saved;
    return stack;
}

/* SIGBUS stays open, as under the shield. */
static NOINLINE bool set_mask(uint64_t mask, uint64_t *old)
{
    int saved = errno;
    bool is_set = syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, old, sizeof mask) == 0;

    errno = saved;
    return is_set;
}

/* Once we have left an alternate stack, the kernel would put another signal's frame at its top. */
struct work_stack *work_stack_claim(uint64_t *anchor)
{
    enum work_stack_use use = load_relaxed(&work_stack_use);
    uintptr_t sp = (uintptr_t)anchor;

    if (use == WORK_STACK_NEVER)
        return NULL;
    struct work_stack *stack = latest_stack();
    if ((stack && holds(stack, sp)) || alternate_is_ours(sp))
        return NULL;
    if (unlikely(!stack || !take_if_free(stack, anchor)) && !(stack = find(anchor)))
        return NULL;
    latest = stack;
    stack->is_moving_frame = false;
    stack->is_masked = unlikely(use == WORK_STACK_MASKED || alternate_is_the_kernels(sp)) &&
                       set_mask(~(UINT64_C(1) << (SIGBUS - 1)), &stack->mask);
    return stack;
}

void work_stack_release(struct work_stack *stack)
{
    uint64_t mask = stack->mask;
    bool is_masked = stack->is_masked;

    store_release(&stack->claim, load_relaxed(&stack->claim) & ~ANCHOR_BITS);
    if (unlikely(is_masked))
        set_mask(mask, NULL);
}

struct work_stack *work_stack_holding(uintptr_t sp)
{
    struct work_stack *stack = load_relaxed(&work_stack_use) ? latest_stack() : NULL;

    if (likely(!stack || holds(stack, sp)))
        return stack && work_stack_anchor(stack) ? stack : NULL;
    for (stack = &first.top; stack && !holds(stack, sp);)
        stack = load_acquire(&stack->next);
    return stack && work_stack_anchor(stack) ? stack : NULL;
}

uintptr_t work_stack_anchor(const struct work_stack *stack)
{
    return load_relaxed(&stack->claim) & ANCHOR_BITS;
}

struct registers work_stack_caller(const struct work_stack *stack)
{
    const uintptr_t *record = (const uintptr_t *)(work_stack_anchor(stack) + SWITCH_FRAME_SIZE);

    return (struct registers){record[1], (uintptr_t)(record + 2), record[0], 0};
}

uintptr_t work_stack_program_sp(uintptr_t sp)
{
    for (const struct work_stack *stack; (stack = work_stack_holding(sp));)
        sp = work_stack_anchor(stack);
    return sp;
}
