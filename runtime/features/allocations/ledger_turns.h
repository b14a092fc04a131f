/* Lets threads change the ledger in turn. A collector may stop a thread by a signal during its
 * turn, and then free blocks itself. So nobody waits long: a change that cannot be made now is
 * queued, and the next thread to have a turn makes it first. */
#ifndef KPRF_LEDGER_TURNS_H
#define KPRF_LEDGER_TURNS_H

#include "features/allocations/ledger.h"

/* As ledger_apply(). A queued charge counts as made, and a queued release gives no receipt.
 * Signal handlers may call this. It comes before the process's lock, and keeps errno. */
uint64_t ledger_take_turn(const struct ledger_change *change);

/* In a forked child. */
void ledger_forget_turns(void);

#endif
