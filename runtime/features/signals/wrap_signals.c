/* Keeps the signals that we borrow from the program, and its own from us. */
#include <errno.h>

#include "code/real.h"
#include "features/faults/faults.h"
#include "features/sampler/sampler.h"
#include "features/signals/masks.h"
#include "features/traps/trap_masks.h"
#include "features/traps/traps.h"

WRAPPER int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return masks_change(REAL(set_mask), how, set, old);
}

WRAPPER int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    int error = pthread_sigmask(how, set, old);

    if (error)
        errno = error;
    return error ? -1 : 0;
}

static void before_new_handler(int signal)
{
    real_resolve();
    if (signal == SAMPLER_SIGNAL)
        sampler_give_up_signal();
    if (signal == SIGTRAP)
        traps_step_aside();
    if (signal == SIGBUS)
        faults_step_aside();
}

static void after_new_handler(int signal)
{
    if (signal == SIGTRAP)
        traps_step_back_in();
    if (signal == SIGBUS)
        faults_step_back_in();
}

/* A hook in any handler may raise SIGBUS, and the kernel kills a thread that has it blocked. For
 * each signal, this is the handler from whose mask we took it, if any. */
static sighandler_t opened[NSIG];

static bool is_function(sighandler_t handler)
{
    return handler != SIG_DFL && handler != SIG_IGN;
}

static int set_action(int signal, const struct sigaction *action, struct sigaction *old)
{
    bool has_function = action && is_function(action->sa_handler);
    bool opens = has_function && signal != SIGBUS && sigismember(&action->sa_mask, SIGBUS) &&
                 gate.value != GATE_SHUT;
    struct sigaction wanted = action ? *action : (struct sigaction){0};

    if (opens)
        sigdelset(&wanted.sa_mask, SIGBUS);
    if (REAL(set_action)(signal, action ? &wanted : NULL, old) != 0)
        return -1;
    if (old && opened[signal] && opened[signal] == old->sa_handler)
        sigaddset(&old->sa_mask, SIGBUS);
    /* A vfork child that resets its signals leaves its parent's as they are. */
    if (has_function)
        opened[signal] = opens ? wanted.sa_handler : NULL;
    return 0;
}

WRAPPER int sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
    /* Only SIGBUS is hidden from a call that just asks. */
    int changed = action || signal == SIGBUS ? signal : 0;

    if (signal == SAMPLER_SIGNAL && sampler_share_signal(action, old))
        return 0;
    before_new_handler(changed);
    int result = trap_masks_set_action(set_action, signal, action, old);
    after_new_handler(changed);
    return result;
}

/* `flags` are those that `set` gives the action. */
static sighandler_t set_handler(signal_function *set, unsigned flags, int signal,
                                sighandler_t handler)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags};

    if (signal == SAMPLER_SIGNAL && handler != SIG_ERR && sampler_share_signal(&action, &action))
        return action.sa_handler;
    before_new_handler(signal);
    sighandler_t old = set(signal, handler);
    if (old != SIG_ERR && is_function(handler))
        opened[signal] = NULL;
    after_new_handler(signal);
    return old;
}

WRAPPER sighandler_t signal(int signal, sighandler_t handler)
{
    return set_handler(REAL(signal), SA_RESTART, signal, handler);
}

/* What signal() compiles to in strict C. */
WRAPPER sighandler_t __sysv_signal(int signal, sighandler_t handler)
{
    return set_handler(REAL(sysv_signal), SA_RESETHAND | SA_NODEFER, signal, handler);
}
