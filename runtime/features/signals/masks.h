/* Keeps our signals open in threads that block them, and shows the program the mask that it
 * asked for. A sample that waited would end a later sigwait or pselect, and a breakpoint that
 * finds SIGTRAP blocked kills the process. */
#ifndef KPRF_MASKS_H
#define KPRF_MASKS_H

#include "base/arch.h"

/* pthread_sigmask, given the real one. Signal handlers may call this. */
int masks_change(int (*real)(int, const sigset_t *, sigset_t *), int how, const sigset_t *set,
                 sigset_t *old);

/* Unblocks it in the calling thread, if we need it. Needs the shield. */
void masks_keep_open(int signal);
/* Blocks it again there, if the program wants it so. Not under the shield. */
void masks_reinstate(int signal);

/* The signals that the calling thread only believes to be blocked, to pass to a new thread. */
uint64_t masks_spared(void);
void masks_inherit(uint64_t creators);

/* Whether some thread believes that it blocks the sampler's signal, and does not. */
bool masks_hide_sampler(void);

/* These two need the write lock. */
void masks_each_thread(void (*visit)(uint64_t tid, void *data), void *data);
/* Another thread's mask is not ours to change. False for the calling thread. */
bool masks_other_blocks(uint64_t tid, int signal);

#endif
