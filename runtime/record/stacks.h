/* Gives lanes their stacks, and keeps those of coroutines that are switched out. A parked
 * stack belongs to no thread, so that a coroutine may resume on any. */
#ifndef KPRF_STACKS_H
#define KPRF_STACKS_H

#include "record/lane.h"

/* Puts a lane on its bare stack, which has no room for any frame. */
void stacks_go_bare(struct lane *lane);

/* Makes room for one more frame. False at a cap. */
bool stacks_make_room(struct lane *lane);

/* Sets the current stack aside if it has open frames, and returns it. */
struct stack *stacks_park(struct lane *lane, uint64_t now);
/* Goes back to what stacks_park() returned, unless it has been taken up since. */
void stacks_resume(struct lane *lane, struct stack *stack, uintptr_t root, uint64_t now);
/* Moves to the machine stack that ends at `root`. True if that has open frames. */
bool stacks_switch(struct lane *lane, uintptr_t root, uint64_t now);

/* Frees a lane's stack, which has no open frames. */
void stacks_release(struct lane *lane);

/* In a forked child. Parked stacks stay if the lock was free at the fork. */
void stacks_after_fork(bool is_intact);
/* Moves the stack of a lane of the parent's to `lane`. */
void stacks_inherit(struct lane *lane, const struct lane *old);

#endif
