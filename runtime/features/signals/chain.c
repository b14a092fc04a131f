#include "features/signals/chain.h"

#include "base/lock.h"
#include "code/real.h"

bool chain_program_has_handler(const struct chain *chain)
{
    return chain->previous.sa_handler != SIG_DFL && chain->previous.sa_handler != SIG_IGN;
}

static void set_ours(const struct chain *chain)
{
    struct sigaction ours = {.sa_sigaction = chain->handler,
                             .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};

    /* The program's handler runs under the mask that it asked for; ours alone, under all. */
    if (chain_program_has_handler(chain)) {
        ours.sa_mask = chain->previous.sa_mask;
        ours.sa_flags = SA_SIGINFO | (chain->previous.sa_flags & (SA_RESTART | SA_ONSTACK));
    } else {
        sigfillset(&ours.sa_mask);
    }
    /* A fault on the mapped profile is fatal while SIGBUS is blocked. */
    sigdelset(&ours.sa_mask, SIGBUS);
    real_sigaction(chain->signal, &ours, NULL);
}

void chain_install(struct chain *chain)
{
    if (chain->is_installed)
        return;
    real_sigaction(chain->signal, NULL, &chain->previous);
    set_ours(chain);
    chain->is_installed = true;
}

void chain_replace(struct chain *chain, const struct sigaction *action)
{
    chain->previous = *action;
    set_ours(chain);
}

bool chain_restore(struct chain *chain)
{
    const struct sigaction ignore = {.sa_handler = SIG_IGN};
    struct sigaction current;

    if (!chain->is_installed)
        return true;
    chain->is_installed = false;
    real_sigaction(chain->signal, NULL, &current);
    if (current.sa_sigaction != chain->handler)
        return false;
    /* Ignoring it for a moment drops any of ours that are still on their way. */
    if (chain->signal != SIGTRAP)
        real_sigaction(chain->signal, &ignore, NULL);
    real_sigaction(chain->signal, &chain->previous, NULL);
    return true;
}

bool chain_pass_on(struct chain *chain, siginfo_t *info, void *context)
{
    lock_write();
    const struct sigaction action = chain->previous;
    bool has_handler = chain_program_has_handler(chain);
    if (has_handler && (unsigned)action.sa_flags & SA_RESETHAND)
        chain->previous.sa_handler = SIG_DFL;
    lock_release();
    if (!has_handler)
        return action.sa_handler == SIG_IGN;
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(chain->signal, info, context);
    else
        action.sa_handler(chain->signal);
    return true;
}
