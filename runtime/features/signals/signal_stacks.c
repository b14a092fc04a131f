#include "features/signals/signal_stacks.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alternate.h"
#include "base/attached.h"
#include "base/heap.h"
#include "base/lock.h"
#include "base/probe.h"
#include "base/system.h"
#include "base/work_stack.h"
#include "process/process.h"

/* Stacks are mapped together, as the number of a process's mappings is limited too. */
#define MOST_IN_A_SLAB 16
#define SHARE_OF_HEAP 4
#define FRAME_ALIGNMENT ((uintptr_t)64)
#define RED_ZONE (ARCH_CALL_PUSHES_RETURN ? 128 : 0)
#define STACK_DISARMS INT32_MIN /* SS_AUTODISARM */

static struct {
    char *free, *unused;
    size_t unused_count, mapped_count;
} stacks;

/* At the top, which is in memory if any of it is. */
static char **link_of(char *stack)
{
    return (char **)(stack + SPARE_STACK_SIZE) - 1;
}

static char *take_stack(void)
{
    char *stack = stacks.free;

    if (stack) {
        stacks.free = *link_of(stack);
        return stack;
    }
    if (!stacks.unused_count) {
        size_t count = MIN(MAX(stacks.mapped_count, 1), MOST_IN_A_SLAB);
        if ((stacks.mapped_count + count) * SPARE_STACK_SIZE >
                heap_address_share() / SHARE_OF_HEAP ||
            !(stacks.unused = heap_alloc(count * SPARE_STACK_SIZE)))
            return NULL;
        stacks.mapped_count += stacks.unused_count = count;
    }
    return stacks.unused + --stacks.unused_count * SPARE_STACK_SIZE;
}

static stack_t own_stack(void)
{
    return (stack_t){.ss_sp = spare_stack, .ss_size = SPARE_STACK_SIZE};
}

/* A stack that disarms itself does so in the kernel, so it has to stay there. */
static bool may_replace(const stack_t *current)
{
    return current->ss_flags & SS_DISABLE ||
           (current->ss_sp == alternate.ss_sp && !(current->ss_flags & STACK_DISARMS));
}

static void install(void)
{
    const stack_t ours = own_stack();
    stack_t current;

    if (spare_stack && sigaltstack(NULL, &current) == 0 && may_replace(&current))
        sigaltstack(&ours, NULL);
}

/* Nobody could take one back from a sleeping thread, and valgrind keeps track of frames itself. */
void *signal_stacks_provide(void)
{
    if (!spare_stack && !attached.is_late && !probe_is_under_valgrind())
        spare_stack = take_stack();
    install();
    return spare_stack;
}

bool signal_stacks_release(void *stack)
{
    const stack_t none = {.ss_flags = SS_DISABLE};
    stack_t current;

    if (stack == spare_stack) {
        if (sigaltstack(NULL, &current) != 0 ||
            (current.ss_sp == spare_stack &&
             sigaltstack(alternate.ss_size ? &alternate : &none, NULL) != 0))
            return false;
        spare_stack = NULL;
    }
    *link_of(stack) = stacks.free;
    stacks.free = stack;
    return true;
}

void signal_stacks_forget(void)
{
    memset(&stacks, 0, sizeof stacks);
}

/* False if the kernel has a stack of the program's, or none. */
static bool note_kernels(const ucontext_t *context)
{
    bool is_ours = spare_stack && context->uc_stack.ss_sp == spare_stack;

    if (!is_ours && context->uc_stack.ss_size)
        alternate_in_kernel = context->uc_stack;
    return is_ours;
}

void signal_stacks_keep(ucontext_t *context)
{
    note_kernels(context);
    if (spare_stack && may_replace(&context->uc_stack))
        context->uc_stack = own_stack();
}

static int ask_kernel(const stack_t *stack, stack_t *old)
{
    return (int)system_call(SYS_sigaltstack, (long)stack, (long)old, 0, 0, 0, 0);
}

/* The kernel checks the program's stack by taking it for a moment. Returns 0 or an errno value. */
static int change_shielded(const stack_t *stack, stack_t *old, uintptr_t sp)
{
    stack_t before, after;

    if (ask_kernel(NULL, &before) != 0)
        return errno;
    if (spare_stack && before.ss_sp == spare_stack) {
        before = alternate;
        before.ss_flags = !alternate.ss_size ? SS_DISABLE : alternate_holds(sp) ? SS_ONSTACK : 0;
    }
    if (stack && before.ss_flags & SS_ONSTACK)
        return EPERM;
    if (stack && ask_kernel(stack, NULL) != 0)
        return errno;
    /* A vfork child has its parent's variables. */
    if (stack && (!spare_stack || process_is_own()) && ask_kernel(NULL, &after) == 0) {
        alternate = after;
        install();
    }
    if (old && ask_kernel(NULL, old) != 0)
        return errno;
    if (old)
        *old = before;
    return 0;
}

int signal_stacks_change(const stack_t *stack, stack_t *old)
{
    shield_raise();
    int error = change_shielded(stack, old, CALLER_SP());
    shield_lower();
    if (error)
        errno = error;
    return error ? -1 : 0;
}

#ifdef __x86_64__

static void mend_pointers(ucontext_t *context, uintptr_t shift)
{
    if (context->uc_mcontext.fpregs)
        context->uc_mcontext.fpregs = (fpregset_t)((uintptr_t)context->uc_mcontext.fpregs + shift);
}

#else

/* Registers that do not fit in the context lie behind it. */
static void mend_pointers(ucontext_t *context, uintptr_t shift)
{
    struct _aarch64_ctx *record = (struct _aarch64_ctx *)context->uc_mcontext.__reserved;

    for (; record->magic; record = (struct _aarch64_ctx *)((char *)record + record->size))
        if (record->magic == EXTRA_MAGIC)
            ((struct extra_context *)record)->datap += shift;
}

#endif

/* Where the kernel began the frame at `sp`, if that is on a stack of ours and may leave it. */
static uintptr_t end_of_frame(uintptr_t sp, uintptr_t interrupted, bool stays_on_ours)
{
    if (work_stack_holding(sp))
        return interrupted - RED_ZONE;
    return alternate_is_ours(sp) && !alternate_is_ours(interrupted) && !stays_on_ours
               ? (uintptr_t)spare_stack + SPARE_STACK_SIZE
               : 0;
}

uintptr_t signal_stacks_move_frame(uintptr_t sp, ucontext_t *context, bool is_alternate,
                                   bool adopts_ours, bool **is_moving)
{
    uintptr_t interrupted = arch_registers(context).sp;
    uintptr_t end = end_of_frame(sp, interrupted, adopts_ours && !alternate.ss_size);
    struct work_stack *work = work_stack_holding(interrupted);

    /* sigreturn skips a setting that makes no sense. The handler may end on another thread. */
    if (note_kernels(context))
        context->uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE;
    if (!end || (work && work->is_moving_frame))
        return 0;
    uintptr_t program_sp = work_stack_program_sp(interrupted), top = program_sp - RED_ZONE;
    if (is_alternate && alternate.ss_size && !alternate_holds(program_sp))
        top = (uintptr_t)alternate.ss_sp + alternate.ss_size;
    uintptr_t shift = (top - end) & -FRAME_ALIGNMENT;
    if (alternate_holds(top) && !alternate_holds(sp + shift))
        return 0;
    if (work) {
        *is_moving = &work->is_moving_frame;
        work->is_moving_frame = true;
        signal_fence();
    }
    memcpy((void *)(sp + shift), (const void *)sp, end - sp);
    mend_pointers((ucontext_t *)((uintptr_t)context + shift), shift);
    return shift;
}
