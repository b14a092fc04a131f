/* Brief processes. A profile costs about as much as a whole run of `sed`, and a build or a script
 * starts thousands. So once a run has had many processes, a program that keeps ending within a few
 * milliseconds, with no instrumented call, starts asleep: it opens no profile, and at its end adds
 * one line to the run's ledger (kprf_format/bills.h). A hook, a new thread or library, or the use
 * of more CPU time wakes it, and it is recorded from there on. A few start awake, to show where
 * their time goes. */
#ifndef KPRF_BRIEF_H
#define KPRF_BRIEF_H

#include "base/arch.h"

#define BRIEF_CPU_NS 5000000

extern HIDDEN bool brief_is_asleep;

/* At the start of an image, or of a forked child. Returns whether it is now asleep. */
bool brief_fall_asleep(bool is_fork);

/* Whether the loader has brought in a library since. */
bool brief_has_new_module(void);
/* Whether a signal handler that came at `pc` may start the profile, which takes the loader's lock.
 */
bool brief_may_wake_at(uintptr_t pc);

/* At the end of an image that is asleep, and of one that is not. `flags` are kprf_bill_flags. */
void brief_list(uint32_t flags);
void brief_judge(void);

#endif
