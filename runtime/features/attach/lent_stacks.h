/* Signal stacks for an attached process's threads, so that a tick takes nothing from a small stack.
 * Only a thread itself can set or drop one, so kprf has each thread call these, wherever it stands:
 * they take no lock. The memory lasts, as some thread may be out of reach when the attach ends. */
#ifndef KPRF_LENT_STACKS_H
#define KPRF_LENT_STACKS_H

#include "base/arch.h"

/* A thread that has a signal stack of its own keeps that. */
void lent_stacks_lend(void);
/* Unless `sp`, where the thread was interrupted, lies on it. */
void lent_stacks_take_back(uintptr_t sp);
/* Whether any living thread still has one. */
bool lent_stacks_are_out(void);

#endif
