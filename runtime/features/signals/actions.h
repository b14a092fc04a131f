/* The program's signal actions, and the signals that we borrow.
 *
 * The kernel enters every handler through signals_entry. That offers a borrowed signal to its
 * borrower. Otherwise it opens our signals, moves to the stack that the program expects, and jumps
 * to the program's handler, which finds no frame of ours above it. */
#ifndef KPRF_ACTIONS_H
#define KPRF_ACTIONS_H

#include "code/real.h"

/* glibc's signal for cancellation. It lets no program block, catch or wait for it. */
#define SIGNAL_OF_LIBC __SIGRTMIN

/* The kernel's form of an action. */
struct action {
    sighandler_t handler;
    uint64_t flags;
    void (*restorer)(void);
    uint64_t mask;
};

struct borrower {
    int signal;
    /* Deals with the signal and returns true, if it is ours. All others but SIGBUS are blocked. */
    bool (*takes)(siginfo_t *info, ucontext_t *context);
    /* If set, we give the signal back once the program catches or ignores it, and call this first,
     * under the write lock. */
    void (*yields)(void);
};

/* Whether the program's calls reach the functions in doors.h. Not in a signal handler before
 * real_resolve(). */
bool actions_are_seen(void);

/* These need the write lock. */

/* False if the program's use of the signal, or a filter, rules it out. Borrowing it again takes it
 * back from whoever has replaced our handler. */
bool actions_borrow(const struct borrower *borrower);
void actions_give_back(int signal);
/* Stands in front of the handlers that came by no door. */
void actions_adopt_all(void);

/* Signal handlers may call the rest. */

/* sigaction(), as the program sees it. */
int actions_change(int signal, const struct sigaction *action, struct sigaction *old);
/* Whether the signal still comes to us. */
bool actions_is_ours(int signal);
/* Whether no handler of the program's can run without our knowing. */
bool actions_are_all_ours(void);

#endif
