/* Checks a lane's frames against the real stack, and closes those that a jump, an exception
 * or a cancellation has left behind. */
#ifndef KPRF_LOCATE_H
#define KPRF_LOCATE_H

#include "code/unwind.h"
#include "record/lane.h"

/* How the top frame stands to the hook, once dead frames are closed. */
struct top_check {
    enum { TOP_IS_OWN_FRAME, TOP_IS_CALLER, TOP_IS_FURTHER_OUT, TOP_IS_UNCHECKED } top;
    bool found_dead, in_handler;
};

/* A cursor in the code that called the hook. */
struct cursor locate_hook(const struct call *call);
/* A cursor that has just left the machine frame of the hook's function. */
struct cursor locate_function(const struct lane *lane, const struct call *call);

/* The innermost open call in the machine frame that the cursor has just left, or NULL. It changes
 * nothing, so a signal handler may ask it of a lane that is not busy. */
const struct frame *locate_frame(const struct lane *lane, const struct cursor *cursor);

/* The same for one who has acquired the lane. It also finds, and mends, a frame whose size varies.
 */
const struct frame *locate_own_frame(struct lane *lane, const struct cursor *cursor);

/* Whether two addresses are on one stack, so that their order tells which call is the outer. A
 * handler's stack may lie anywhere, even within a frame of the one that it interrupts. */
bool locate_on_one_stack(const struct lane *lane, uintptr_t sp, uintptr_t other);

/* `entering` is the call that is about to be pushed, or NULL. May switch the lane's stack. */
struct top_check locate_top(struct lane *lane, const struct cursor *from,
                            const struct call *entering, uint64_t now);

/* Closes the frames that are inlined in the top machine frame. */
void locate_close_inlined(struct lane *lane, uint64_t now);

/* Closes the frames that a longjmp from `sp` is about to leave. */
void locate_jump(struct lane *lane, uintptr_t sp, struct registers target, uint64_t now);

/* Whether the hook that made `lane` busy will resume, as opposed to having been jumped out of. */
bool locate_hook_is_alive(const struct lane *lane, const struct call *call);

#endif
