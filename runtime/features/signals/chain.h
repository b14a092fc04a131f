/* Borrows a signal, and passes on those that are not ours to whatever handled them before. */
#ifndef KPRF_CHAIN_H
#define KPRF_CHAIN_H

#include "base/arch.h"

struct chain {
    int signal;
    void (*handler)(int signal, siginfo_t *info, void *context);
    bool is_installed;
    struct sigaction previous;
};

/* These three need the write lock. */
void chain_install(struct chain *chain);
/* Takes a new action of the program's in place of the one before, and stays in front of it. */
void chain_replace(struct chain *chain, const struct sigaction *action);
/* False if the program has replaced our handler, which then stays as it is. */
bool chain_restore(struct chain *chain);

bool chain_program_has_handler(const struct chain *chain);

/* For our handler. False if the signal had its default action before. */
bool chain_pass_on(struct chain *chain, siginfo_t *info, void *context);

#endif
