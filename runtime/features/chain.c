#include "features/chain.h"

#include "code/real.h"

bool chain_program_has_handler(const struct chain *chain)
{
    return chain->previous.sa_handler != SIG_DFL && chain->previous.sa_handler != SIG_IGN;
}

void chain_install(struct chain *chain)
{
    struct sigaction ours = {.sa_sigaction = chain->handler,
                             .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};

    if (chain->is_installed)
        return;
    real_sigaction(chain->signal, NULL, &chain->previous);
    /* The program's handler runs under the mask that it asked for; ours alone, under all. */
    if (chain_program_has_handler(chain)) {
        ours.sa_mask = chain->previous.sa_mask;
        ours.sa_flags = SA_SIGINFO | (chain->previous.sa_flags & (SA_RESTART | SA_ONSTACK));
    } else {
        sigfillset(&ours.sa_mask);
    }
    real_sigaction(chain->signal, &ours, NULL);
    chain->is_installed = true;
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

bool chain_pass_on(const struct chain *chain, siginfo_t *info, void *context)
{
    if (!chain_program_has_handler(chain))
        return chain->previous.sa_handler == SIG_IGN;
    if (chain->previous.sa_flags & SA_SIGINFO)
        chain->previous.sa_sigaction(chain->signal, info, context);
    else
        chain->previous.sa_handler(chain->signal);
    return true;
}
