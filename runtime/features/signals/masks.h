/* Keeps our signals open in threads that block them, and shows the program the mask that it asked
 * for. A fault or a breakpoint that finds its signal blocked kills the process, and a sample that
 * waited would end a later sigwait or pselect.
 *
 * sigreturn, siglongjmp and setcontext bring back an earlier mask with no word to us. So a thread
 * remembers its last few masks, and the kernel's says which of them is in force. Signal handlers
 * may call all of these. */
#ifndef KPRF_MASKS_H
#define KPRF_MASKS_H

#include "base/arch.h"

#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))
#define SIGNALS_NEVER_BLOCKED (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
/* A set's first word is the kernel's mask. */
#define MASK_OF(set) ((set)->__val[0])

/* For all threads, from their next change of mask. Needs the write lock. */
void masks_want_open(int signal, bool is_wanted);
/* Opens them in the calling thread once the shield, which must be up, is lowered. */
void masks_open_later(void);
/* Blocks a signal that we no longer need in the calling thread, if the program wants it so. */
void masks_close(int signal);
/* Whether some thread may believe that it blocks the signal, and does not. */
bool masks_may_hide(int signal);

/* Returns the mask before. */
uint64_t masks_set_in_kernel(int how, uint64_t mask);
/* What the program takes the calling thread's mask to be, when the kernel has this one. */
uint64_t masks_believed(uint64_t in_kernel);
/* Notes a mask that the program is about to set, and returns the one for the kernel. */
uint64_t masks_disguise(uint64_t believed);

/* pthread_sigmask, as the program sees it. */
int masks_change(int how, const sigset_t *set, sigset_t *old);
/* The kernel has just set a handler's mask. */
void masks_enter_handler(int signal, uint64_t interrupted);
/* The signals that the calling thread only believes to be blocked. */
uint64_t masks_spared(void);
/* For a new thread, given what its creator's masks_spared() was. */
void masks_inherit(uint64_t spared);

#endif
