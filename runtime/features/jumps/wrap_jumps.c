/* The libc functions that jump or switch stacks. No wrapper is needed for right counts: they
 * close frames at the right moment. */
#undef _FORTIFY_SOURCE
#include "base/work_stack.h"
#include "code/real.h"
#include "features/signals/masks.h"
#include "process/detour.h"
#include "record/locate.h"
#include "record/stacks.h"
#include "threads/loans.h"

jump_function __longjmp_chk;

static uintptr_t saved_word(const struct __jmp_buf_tag *buffer, size_t index, uintptr_t guard)
{
    uintptr_t word = (uintptr_t)buffer->__jmpbuf[index];

    return (word >> JMP_BUF_ROTATION | word << (-JMP_BUF_ROTATION & 63)) ^ guard;
}

/* glibc scrambles the addresses in a jmp_buf. One of our own gives away the key. */
static NOINLINE uintptr_t pointer_guard(void)
{
    struct registers here;
    jmp_buf probe;

    _setjmp(probe);
    arch_capture(&here);
    return saved_word(probe, JMP_BUF_SP, here.sp);
}

static void note_jump(const struct call *call, const struct __jmp_buf_tag *buffer)
{
    uintptr_t guard = pointer_guard();
    struct registers target = {arch_code_address(saved_word(buffer, JMP_BUF_PC, guard)),
                               saved_word(buffer, JMP_BUF_SP, guard), 0, 0};

    loans_leave(call, target);
    if (loans_arrive(call, target.sp))
        return;
    struct detour detour = detour_begin(call);
    if (detour.lane)
        locate_jump(detour.lane, call->sp, target, detour.began);
    detour_end(detour);
}

static NOINLINE void before_jump(const struct __jmp_buf_tag *buffer)
{
    if (gate.value > GATE_SHUT)
        ON_WORK_STACK(note_jump, &CALL_HERE(), buffer);
}

WRAPPER void siglongjmp(sigjmp_buf buffer, int value)
{
    before_jump(buffer);
    REAL(jump)(buffer, value);
    __builtin_unreachable();
}

WRAPPER void longjmp(jmp_buf buffer, int value) __attribute__((alias("siglongjmp")));
WRAPPER void _longjmp(jmp_buf buffer, int value) __attribute__((alias("siglongjmp")));

WRAPPER void __longjmp_chk(struct __jmp_buf_tag *buffer, int value)
{
    before_jump(buffer);
    REAL(checked_jump)(buffer, value);
}

struct parked {
    struct stack *stack;
    uintptr_t root;
};

static struct parked park_or_resume(const struct call *call, const struct parked *earlier)
{
    struct detour detour = detour_begin(call);
    struct parked parked = {0};

    if (!detour.lane)
        return parked;
    parked.root = detour.lane->stack->frames[0].sp;
    if (earlier)
        stacks_resume(detour.lane, earlier->stack, earlier->root, detour.began);
    else
        parked.stack = stacks_park(detour.lane, detour.began);
    /* The clocks of the open calls stood still meanwhile, so there is nothing to take off. */
    detour.began = UINT64_MAX;
    detour_end(detour);
    return parked;
}

/* In place, as the stack may have no room for a copy. */
static void open_our_signals(const ucontext_t *to)
{
    uint64_t mask = masks_disguise(MASK_OF(&to->uc_sigmask));

    if (mask != MASK_OF(&to->uc_sigmask))
        MASK_OF(&((ucontext_t *)to)->uc_sigmask) = mask;
}

/* `parked` is NULL if the caller will not come back. */
static void before_switch(const struct call *call, const ucontext_t *to, struct parked *parked)
{
    loans_leave(call, arch_registers(to));
    if (parked)
        *parked = park_or_resume(call, NULL);
    loans_arrive(call, arch_registers(to).sp);
}

static void after_switch(const struct call *call, const struct parked *parked)
{
    loans_arrive(call, call->sp);
    park_or_resume(call, parked);
}

WRAPPER int swapcontext(ucontext_t *from, const ucontext_t *to)
{
    swap_function *swap = REAL(swap);
    const struct call call = CALL_HERE();
    struct parked parked = {0};

    open_our_signals(to);
    if (gate.value > GATE_SHUT)
        ON_WORK_STACK(before_switch, &call, to, &parked);
    int result = swap(from, to);
    if (gate.value > GATE_SHUT)
        ON_WORK_STACK(after_switch, &call, &parked);
    return result;
}

WRAPPER int setcontext(const ucontext_t *to)
{
    open_our_signals(to);
    if (gate.value > GATE_SHUT)
        ON_WORK_STACK(before_switch, &CALL_HERE(), to);
    return REAL(set_context)(to);
}
