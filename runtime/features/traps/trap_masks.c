#include "features/traps/trap_masks.h"

/* A set's first word is the kernel's mask. */
#define FIRST_WORD(action) ((action)->sa_mask.__val[0])
#define TRAP_BIT (1UL << (SIGTRAP - 1))

static bool is_active;

/* For each signal, the handler whose mask we have changed. */
static sighandler_t changed[NSIG];

/* Returns the handler if it blocked SIGTRAP. */
static sighandler_t open_mask(struct sigaction *action)
{
    if (action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN ||
        !(FIRST_WORD(action) & TRAP_BIT))
        return NULL;
    FIRST_WORD(action) &= ~TRAP_BIT;
    return action->sa_handler;
}

void trap_masks_open(void)
{
    struct sigaction action;

    store_release(&is_active, true);
    for (int signal = 1; signal < NSIG; signal++)
        if (signal != SIGTRAP && real_sigaction(signal, NULL, &action) == 0 && open_mask(&action) &&
            real_sigaction(signal, &action, NULL) == 0)
            changed[signal] = action.sa_handler;
}

int trap_masks_set_action(action_function *set_action, int signal, const struct sigaction *action,
                          struct sigaction *old)
{
    if (!load_acquire(&is_active) || signal == SIGTRAP)
        return set_action(signal, action, old);
    struct sigaction wanted = action ? *action : (struct sigaction){0};
    sighandler_t handler = open_mask(&wanted);
    if (set_action(signal, action ? &wanted : NULL, old) != 0)
        return -1;
    if (old && changed[signal] && changed[signal] == old->sa_handler)
        FIRST_WORD(old) |= TRAP_BIT;
    if (action)
        changed[signal] = handler;
    return 0;
}
