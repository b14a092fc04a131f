/* Keeps the signals that we borrow from the program, and its own from us. */
#include <errno.h>

#include "code/real.h"
#include "features/masks.h"
#include "features/sampler.h"
#include "features/traps.h"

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
    if (signal == SAMPLER_SIGNAL)
        sampler_give_up_signal();
    if (signal == SIGTRAP)
        traps_step_aside();
}

static void after_new_handler(int signal)
{
    if (signal == SIGTRAP)
        traps_step_back_in();
}

WRAPPER int sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
    if (signal == SAMPLER_SIGNAL && sampler_share_signal(action, old))
        return 0;
    before_new_handler(action ? signal : 0);
    int result = REAL(set_action)(signal, action, old);
    after_new_handler(action ? signal : 0);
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
