/* libc builds all of these on inner calls that we cannot stand in front of, so we build them on
 * our own. */
#include "features/signals/doors.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/probe.h"
#include "base/system.h"
#include "features/signals/actions.h"
#include "features/signals/masks.h"
#include "features/signals/signal_stacks.h"
#include "record/gate.h"

/* The signals whose handlers siginterrupt() has told to break off system calls. */
static uint64_t interrupting;

static int fail_with(int error)
{
    if (error)
        errno = error;
    return error ? -1 : 0;
}

static bool is_signal(int signal)
{
    return signal > 0 && signal < NSIG && signal != SIGNAL_OF_LIBC && signal != SIGNAL_OF_LIBC + 1;
}

WRAPPER int wrapper_sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
    return actions_change(signal, action, old);
}

static sighandler_t set_handler(int signal, sighandler_t handler, unsigned flags, uint64_t mask)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags, .sa_mask = {{mask}}};

    if (handler == SIG_ERR)
        return fail_with(EINVAL), SIG_ERR;
    return actions_change(signal, &action, &action) == 0 ? action.sa_handler : SIG_ERR;
}

static sighandler_t set_as_bsd(int signal, sighandler_t handler)
{
    uint64_t bit = is_signal(signal) ? SIGNAL_BIT(signal) : 0;

    return set_handler(signal, handler, load_relaxed(&interrupting) & bit ? 0 : SA_RESTART, bit);
}

/* What signal() compiles to in strict C. */
static sighandler_t set_as_system_v(int signal, sighandler_t handler)
{
    return set_handler(signal, handler, SA_RESETHAND | SA_NODEFER, 0);
}

WRAPPER signal_function wrapper_signal __attribute__((alias("set_as_bsd")));
WRAPPER signal_function wrapper_bsd_signal __attribute__((alias("set_as_bsd")));
WRAPPER signal_function wrapper_ssignal __attribute__((alias("set_as_bsd")));
WRAPPER signal_function wrapper_sysv_signal __attribute__((alias("set_as_system_v")));
WRAPPER signal_function wrapper___sysv_signal __attribute__((alias("set_as_system_v")));

WRAPPER int wrapper_sigignore(int signal)
{
    return set_handler(signal, SIG_IGN, 0, 0) == SIG_ERR ? -1 : 0;
}

WRAPPER int wrapper_siginterrupt(int signal, int interrupts)
{
    struct sigaction action = {0};

    if (actions_change(signal, NULL, &action) != 0)
        return -1;
    if (interrupts)
        atomic_or(&interrupting, SIGNAL_BIT(signal));
    else
        __atomic_fetch_and(&interrupting, ~SIGNAL_BIT(signal), __ATOMIC_RELAXED);
    action.sa_flags = interrupts ? action.sa_flags & ~SA_RESTART : action.sa_flags | SA_RESTART;
    return actions_change(signal, &action, NULL);
}

WRAPPER int wrapper_pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return masks_change(how, set, old);
}

WRAPPER int wrapper_sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    return fail_with(masks_change(how, set, old));
}

/* Returns the mask before. */
static uint64_t change_mask(int how, uint64_t mask)
{
    sigset_t set = {{mask}}, old = {{0}};

    masks_change(how, &set, &old);
    return MASK_OF(&old);
}

static int change_one(int how, int signal)
{
    if (is_signal(signal))
        change_mask(how, SIGNAL_BIT(signal));
    return fail_with(is_signal(signal) ? 0 : EINVAL);
}

WRAPPER int wrapper_sighold(int signal)
{
    return change_one(SIG_BLOCK, signal);
}

WRAPPER int wrapper_sigrelse(int signal)
{
    return change_one(SIG_UNBLOCK, signal);
}

WRAPPER int wrapper_sigblock(int mask)
{
    return (int)change_mask(SIG_BLOCK, (unsigned)mask);
}

WRAPPER int wrapper_sigsetmask(int mask)
{
    return (int)change_mask(SIG_SETMASK, (unsigned)mask);
}

WRAPPER int wrapper_siggetmask(void)
{
    return (int)change_mask(SIG_BLOCK, 0);
}

WRAPPER sighandler_t wrapper_sigset(int signal, sighandler_t handler)
{
    struct sigaction action = {.sa_handler = handler};

    if (actions_change(signal, handler == SIG_HOLD ? NULL : &action, &action) != 0)
        return SIG_ERR;
    uint64_t mask = change_mask(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, SIGNAL_BIT(signal));
    return mask & SIGNAL_BIT(signal) ? SIG_HOLD : action.sa_handler;
}

WRAPPER int wrapper_sigaltstack(const stack_t *stack, stack_t *old)
{
    return signal_stacks_change(stack, old);
}

/* It names no size, so libc takes all memory below the address. */
WRAPPER int wrapper_sigstack(const struct sigstack *stack, struct sigstack *old)
{
    stack_t wanted = {0}, before;

    if (stack)
        wanted = (stack_t){stack->ss_sp, stack->ss_onstack ? SS_ONSTACK : 0, (size_t)stack->ss_sp};
    if (signal_stacks_change(stack ? &wanted : NULL, &before) != 0)
        return -1;
    if (old)
        *old = (struct sigstack){before.ss_sp, (before.ss_flags & SS_ONSTACK) != 0};
    return 0;
}

bool doors_include(long number)
{
    return (number == SYS_rt_sigaction || number == SYS_rt_sigprocmask ||
            number == SYS_sigaltstack) &&
           load_acquire(&real.is_resolved) && load_relaxed(&gate.value) > GATE_SHUT;
}

static bool is_sound(long pointer, size_t size)
{
    return !pointer || (probe_word((uintptr_t)pointer) != PROBE_UNREADABLE &&
                        probe_word((uintptr_t)pointer + size - 1) != PROBE_UNREADABLE);
}

/* A raw call that resets every signal would hand our ticks their default action, which kills. */
static long call_action(int signal, const struct action *action, struct action *old)
{
    struct sigaction wanted = {0}, before = {0};

    if (action)
        wanted = (struct sigaction){.sa_handler = action->handler,
                                    .sa_flags = (int)action->flags,
                                    .sa_mask = {{action->mask}}};
    if (signal != SIGNAL_OF_LIBC && actions_change(signal, action ? &wanted : NULL, &before) != 0)
        return -1;
    if (old)
        *old = (struct action){before.sa_handler, (unsigned)before.sa_flags, before.sa_restorer,
                               MASK_OF(&before.sa_mask)};
    return 0;
}

static long call_mask(int how, const uint64_t *mask, uint64_t *old)
{
    sigset_t set = {{mask ? *mask : 0}}, before = {{0}};
    int error = masks_change(how, mask ? &set : NULL, &before);

    if (old && !error)
        *old = MASK_OF(&before);
    return fail_with(error);
}

/* The kernel answers whatever is wrong with a call. */
long doors_call(long number, long a, long b, long c, long d)
{
    size_t size = number == SYS_rt_sigaction ? sizeof(struct action) : sizeof(uint64_t);

    if (number == SYS_sigaltstack)
        return signal_stacks_change((const stack_t *)a, (stack_t *)b);
    if (d != sizeof(uint64_t) || !is_sound(b, size) || !is_sound(c, size))
        return system_call(number, a, b, c, d, 0, 0);
    if (number == SYS_rt_sigprocmask)
        return call_mask((int)a, (const uint64_t *)b, (uint64_t *)c);
    if (is_signal((int)a) || ((int)a == SIGNAL_OF_LIBC && actions_is_ours(SIGNAL_OF_LIBC)))
        return call_action((int)a, (const struct action *)b, (struct action *)c);
    return system_call(number, a, b, c, d, 0, 0);
}
