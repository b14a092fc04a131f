#include "features/signals/actions.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/attached.h"
#include "base/guests.h"
#include "base/lock.h"
#include "base/work_stack.h"
#include "code/image.h"
#include "features/signals/masks.h"
#include "features/signals/restart.h"
#include "features/signals/signal_stacks.h"
#include "process/brief.h"
#include "process/process.h"
#include "record/feature.h"

#define FLAG_RESTORER 0x04000000
#define FLAG_EXPOSE_TAG_BITS 0x800
/* The kernel drops any other. */
#define KEPT_FLAGS                                                                     \
    (SA_NOCLDSTOP | SA_NOCLDWAIT | SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_NODEFER | \
     SA_RESETHAND | FLAG_RESTORER | FLAG_EXPOSE_TAG_BITS)
#define GO_BUILD_ID_NOTE 4

/* What entry.S has saved. It goes on with whatever these then hold. */
struct arrival {
    long signal;
    siginfo_t *info;
    ucontext_t *context;
    uintptr_t sp;
    bool *is_moving;
};

HIDDEN void signals_entry(int signal);
HIDDEN sighandler_t actions_arrive(struct arrival *arrival);
/* Sanitizers intercept sigaction, and would take our handler for the program's. */
action_function __sigaction;

static struct slot {
    struct action program;
    const struct borrower *borrower; /* stays, as a signal of its own may be on the way */
    bool is_borrowed;
    bool adopts_stack; /* Go asks the kernel for the thread's signal stack, and makes it its own */
} slots[NSIG];

/* False if profiling is off, and in a copy of the runtime that another serves. */
static bool is_in_charge;

static bool is_function(sighandler_t handler)
{
    return handler != SIG_DFL && handler != SIG_IGN;
}

static bool exchange(int signal, const struct action *action, struct action *old)
{
    return syscall(SYS_rt_sigaction, signal, action, old, sizeof action->mask) == 0;
}

bool actions_are_seen(void)
{
    return !attached.is_late && REAL(sees_dlclose);
}

bool actions_is_ours(int signal)
{
    struct action current;

    return exchange(signal, NULL, &current) && current.handler == signals_entry;
}

static bool is_unseen_handler(int signal, struct action *current)
{
    return signal != SIGNAL_OF_LIBC && signal != SIGNAL_OF_LIBC + 1 &&
           exchange(signal, NULL, current) && is_function(current->handler) &&
           current->handler != signals_entry;
}

bool actions_are_all_ours(void)
{
    struct action current;

    for (int signal = 1; signal < NSIG; signal++)
        if (is_unseen_handler(signal, &current))
            return false;
    return true;
}

static void set_program(int signal, struct action action)
{
    struct image image;
    size_t size;

    slots[signal].adopts_stack = is_function(action.handler) && action.flags & SA_ONSTACK &&
                                 image_find_without_lock((uintptr_t)action.handler, &image) &&
                                 image_note(&image, "Go", GO_BUILD_ID_NOTE, &size);
    slots[signal].program = action;
}

void actions_adopt_all(void)
{
    struct action current;

    for (int signal = 1; signal < NSIG; signal++) {
        /* One that has replaced ours may go on to call it. */
        if (slots[signal].is_borrowed || is_function(slots[signal].program.handler) ||
            !is_unseen_handler(signal, &current))
            continue;
        set_program(signal, current);
        current.handler = signals_entry;
        current.flags |= SA_SIGINFO;
        exchange(signal, &current, NULL);
    }
}

/* Debuggers and unwinders know libc's way back from a handler, but libc does not export it. So an
 * action that changes nothing goes through libc once, and is read back. */
static struct action blank_action(void)
{
    static struct action blank;
    static bool is_known;
    struct sigaction same;
    struct action before;

    if (!is_known && exchange(SIGFPE, NULL, &before) && __sigaction(SIGFPE, NULL, &same) == 0 &&
        __sigaction(SIGFPE, &same, NULL) == 0 && exchange(SIGFPE, &before, &blank)) {
        blank = (struct action){.flags = blank.flags & FLAG_RESTORER, .restorer = blank.restorer};
        is_known = true;
    }
    return blank;
}

static bool install(int signal)
{
    const struct action *program = &slots[signal].program;
    struct action ours = blank_action();
    bool is_shared = is_function(program->handler) && signal != SIGNAL_OF_LIBC;

    /* An ignored signal has to stay so through every way to start another program. */
    if (signal == SIGBUS && program->handler == SIG_IGN)
        return exchange(signal, program, NULL);
    ours.handler = signals_entry;
    ours.flags |=
        SA_SIGINFO | ((is_shared ? program->flags : UINT64_MAX) & (SA_ONSTACK | SA_RESTART));
    /* A fault on the mapped profile is fatal while SIGBUS is blocked. */
    ours.mask = ~SIGNAL_BIT(SIGBUS);
    ours.flags |= signal == SIGBUS ? SA_NODEFER : 0;
    return exchange(signal, &ours, NULL);
}

/* The program may have set an action by no door. */
static bool read_program(int signal)
{
    struct action current;

    if (!exchange(signal, NULL, &current))
        return false;
    if (current.handler != signals_entry)
        set_program(signal, current);
    return true;
}

bool actions_borrow(const struct borrower *borrower)
{
    struct slot *slot = &slots[borrower->signal];

    if (!read_program(borrower->signal) || (borrower->yields && slot->program.handler != SIG_DFL))
        return false;
    slot->borrower = borrower;
    slot->is_borrowed = install(borrower->signal);
    masks_want_open(borrower->signal, slot->is_borrowed);
    return slot->is_borrowed;
}

void actions_give_back(int signal)
{
    struct slot *slot = &slots[signal];

    if (slot->is_borrowed && actions_is_ours(signal)) {
        /* Ignoring it for a moment drops any of ours that are still on their way. */
        if (!is_function(slot->program.handler))
            exchange(signal, &(struct action){.handler = SIG_IGN}, NULL);
        exchange(signal, &slot->program, NULL);
    }
    slot->is_borrowed = false;
    masks_want_open(signal, false);
}

static struct action in_kernel_form(const struct sigaction *action)
{
    const struct action blank = blank_action();

    return (struct action){action->sa_handler,
                           ((unsigned)action->sa_flags & KEPT_FLAGS) | blank.flags, blank.restorer,
                           MASK_OF(&action->sa_mask) & ~SIGNALS_NEVER_BLOCKED};
}

static void show(const struct action *action, struct sigaction *shown)
{
    shown->sa_handler = action->handler;
    shown->sa_flags = (int)action->flags;
    shown->sa_restorer = action->restorer;
    MASK_OF(&shown->sa_mask) = action->mask;
}

static int change_borrowed(int signal, const struct sigaction *action, struct sigaction *old)
{
    if (!read_program(signal))
        return REAL(set_action)(signal, action, old);
    if (old)
        show(&slots[signal].program, old);
    if (action) {
        set_program(signal, in_kernel_form(action));
        install(signal);
    }
    return 0;
}

/* A vfork child has its own actions, but shares the slots. So it only reads them. */
static int change_in_kernel(int signal, const struct sigaction *action, struct sigaction *old,
                            bool is_own)
{
    const struct action before = slots[signal].program;
    bool stands_in_front = is_own && action && is_function(action->sa_handler) &&
                           action->sa_handler != signals_entry && gate.value != GATE_SHUT;
    struct sigaction ours;

    if (stands_in_front) {
        set_program(signal, in_kernel_form(action));
        ours = *action;
        ours.sa_handler = signals_entry;
        ours.sa_flags |= SA_SIGINFO;
    }
    if (real.set_action(signal, stands_in_front ? &ours : action, old) != 0)
        return -1;
    if (old && old->sa_handler == signals_entry)
        show(&before, old);
    else if (old && old->sa_handler == SIG_DFL && old->sa_flags == (int)(before.flags | SA_SIGINFO))
        old->sa_flags = (int)before.flags; /* SA_RESETHAND has left the flag that we added */
    return 0;
}

static int change_locked(int signal, const struct sigaction *action, struct sigaction *old)
{
    struct slot *slot = &slots[signal];

    if (slot->is_borrowed && slot->borrower->yields && action && action->sa_handler != SIG_DFL) {
        slot->borrower->yields();
        slot->is_borrowed = false;
        masks_want_open(signal, false);
    }
    return slot->is_borrowed ? change_borrowed(signal, action, old)
                             : change_in_kernel(signal, action, old, true);
}

int actions_change(int signal, const struct sigaction *action, struct sigaction *old)
{
    real_resolve();
    if (!is_in_charge || signal < 1 || signal >= NSIG || signal == SIGNAL_OF_LIBC)
        return real.set_action(signal, action, old);
    /* The two may be the same, and a bad pointer must not fault under the lock. */
    const struct sigaction wanted = action ? *action : (struct sigaction){0};
    if (old)
        old->sa_handler = SIG_DFL;
    /* A child that ran no fork handler must recover the lock first. */
    if (store_process && !brief_is_asleep && (action || slots[signal].is_borrowed))
        process_start();
    if ((!action && !slots[signal].is_borrowed) || (store_process && !process_is_own()))
        return change_in_kernel(signal, action ? &wanted : NULL, old, false);
    lock_write();
    int result = (int)ON_WORK_STACK(change_locked, signal, action ? &wanted : NULL, old);
    int error = errno;
    lock_release();
    if (result != 0)
        errno = error;
    else if (slots[signal].borrower && !slots[signal].is_borrowed)
        masks_close(signal);
    return result;
}

/* The signal is open only for our sake. So it is blocked after all, and sent again. */
static void put_off(int signal, siginfo_t *info, ucontext_t *context)
{
    long tid = syscall(SYS_gettid);

    MASK_OF(&context->uc_sigmask) |= SIGNAL_BIT(signal);
    masks_set_in_kernel(SIG_BLOCK, SIGNAL_BIT(signal));
    if (info->si_code == SI_TKILL || info->si_code == BUS_MCEERR_AO)
        syscall(SYS_rt_tgsigqueueinfo, getpid(), tid, signal, info);
    else
        syscall(SYS_rt_sigqueueinfo, tid, signal, info);
}

static bool is_fault(int signal, const siginfo_t *info)
{
    return info->si_code > 0 &&
           (signal == SIGTRAP || (signal == SIGBUS && info->si_code != BUS_MCEERR_AO));
}

/* One that the kernel's mask blocks has come through the passing mask of ppoll or sigsuspend. One
 * that was pending comes the moment that the shield changes the mask, before it counts as up. */
static bool is_unwelcome(int signal, const ucontext_t *context)
{
    uint64_t mask = MASK_OF(&context->uc_sigmask);

    return shield_is_up() || shield_hides_blocked(signal) ||
           (masks_believed(mask) & ~mask & SIGNAL_BIT(signal));
}

/* A bus error comes again once we return, and kills if its signal is blocked. That takes no system
 * call, which a seccomp filter might forbid. */
static void die(int signal, siginfo_t *info, ucontext_t *context)
{
    if (signal == SIGBUS && is_fault(signal, info))
        MASK_OF(&context->uc_sigmask) |= SIGNAL_BIT(SIGBUS);
    else if (exchange(signal, &(struct action){.handler = SIG_DFL}, NULL))
        syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), signal, info);
}

/* Does what the kernel would have done, had we never borrowed the signal. False if that is to run
 * the program's handler. */
static bool settle_borrowed(int signal, siginfo_t *info, ucontext_t *context)
{
    sighandler_t handler = slots[signal].program.handler;
    bool must_act = is_fault(signal, info);

    if (!must_act && signal != SIGNAL_OF_LIBC && is_unwelcome(signal, context))
        put_off(signal, info, context);
    else if (is_function(handler))
        return false;
    else if (must_act || (handler == SIG_DFL && signal != SIGURG))
        die(signal, info, context);
    return true;
}

static bool is_from_kernel(const struct arrival *arrival)
{
    return (uintptr_t)arrival->context ==
           arrival->sp + (ARCH_CALL_PUSHES_RETURN ? sizeof(uintptr_t) : ARCH_SIGNAL_CONTEXT_OFFSET);
}

static void prepare_for_program(struct arrival *arrival, struct slot *slot)
{
    int signal = (int)arrival->signal;
    uint64_t interrupted = MASK_OF(&arrival->context->uc_sigmask);
    const struct action action = slot->program;

    if (slot->is_borrowed) {
        masks_set_in_kernel(SIG_SETMASK, interrupted | action.mask |
                                             (action.flags & SA_NODEFER ? 0 : SIGNAL_BIT(signal)));
        if (action.flags & SA_RESETHAND)
            slot->program.handler = SIG_DFL;
    }
    masks_enter_handler(signal, interrupted);
    restart_forbid(arrival->context);
    uintptr_t shift =
        signal_stacks_move_frame(arrival->sp, arrival->context, action.flags & SA_ONSTACK,
                                 slot->adopts_stack, &arrival->is_moving);
    arrival->info = (siginfo_t *)((uintptr_t)arrival->info + shift);
    arrival->context = (ucontext_t *)((uintptr_t)arrival->context + shift);
    arrival->sp += shift;
}

/* Only a borrowed signal's action blocks all others. A guest shares its host's variables. */
static bool offer(const struct slot *slot, const struct arrival *arrival)
{
    bool was_in =
        shield_note_own_handler(slot->is_borrowed && is_from_kernel(arrival) && !guests_exist() &&
                                !(MASK_OF(&arrival->context->uc_sigmask) & SIGNAL_BIT(SIGBUS)));
    bool is_taken = slot->borrower->takes(arrival->info, arrival->context);

    shield_note_own_handler(was_in);
    return is_taken;
}

/* Returns the handler to go on to, or NULL. */
sighandler_t actions_arrive(struct arrival *arrival)
{
    int signal = (int)arrival->signal, saved = errno;
    struct slot *slot = &slots[signal];
    bool is_taken = slot->borrower && offer(slot, arrival);
    sighandler_t handler = slot->program.handler;

    if (is_taken || (slot->borrower && settle_borrowed(signal, arrival->info, arrival->context))) {
        errno = saved;
        if (is_from_kernel(arrival))
            restart_if_broken(arrival->context, !is_taken || signal == SIGNAL_OF_LIBC);
        return NULL;
    }
    if (is_from_kernel(arrival))
        prepare_for_program(arrival, slot);
    errno = saved;
    return is_function(handler) ? handler : NULL;
}

static void configure(void)
{
    is_in_charge = true;
}

static void started(void)
{
    if (!actions_are_seen())
        return;
    lock_write();
    actions_adopt_all();
    lock_release();
}

static void thread_begins(struct thread *thread)
{
    (void)thread;
    masks_open_later();
}

static void leave(void)
{
    lock_write();
    for (int signal = 1; signal < NSIG; signal++)
        if (slots[signal].is_borrowed)
            actions_give_back(signal);
    lock_release();
}

struct feature signals_feature = {
    .configure = configure, .started = started, .thread_begin = thread_begins, .leave = leave};
