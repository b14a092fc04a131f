/* A signal stack of our own for each sampled thread, so that a sample takes nothing from the stack
 * that it interrupts.
 *
 * The kernel knows only ours. The program's alternate stack is just noted, and the frame of a
 * signal that belongs there, or on the interrupted stack, is moved before its handler runs. A stack
 * that the program set by no door stays with the kernel. Signal handlers may call all of these. */
#ifndef KPRF_SIGNAL_STACKS_H
#define KPRF_SIGNAL_STACKS_H

#include "base/arch.h"

/* These three need the write lock. */

/* Gives the calling thread its stack, unless it has one. Returns it, or NULL if there is none. */
void *signal_stacks_provide(void);
/* For the calling thread's stack, or that of a thread that is gone. False if it is in use. */
bool signal_stacks_release(void *stack);
/* In a forked child. */
void signal_stacks_forget(void);

/* For a handler of ours, whose return would undo signal_stacks_provide(). */
void signal_stacks_keep(ucontext_t *context);

/* sigaltstack(), as the program sees it. */
int signal_stacks_change(const stack_t *stack, stack_t *old);

/* Moves the frame at `sp` to where the kernel would have put it without us, and returns how far.
 * A handler that `adopts_ours` stays where it is. If this sets `is_moving`, clear that flag once
 * the stack pointer has followed: until then, another signal's frame must not go to the same place.
 */
uintptr_t signal_stacks_move_frame(uintptr_t sp, ucontext_t *context, bool is_alternate,
                                   bool adopts_ours, bool **is_moving);

#endif
