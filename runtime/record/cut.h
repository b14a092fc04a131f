/* Keeps each function's figures exact for calls that the tree has no room for. Such a call is
 * "cut": it is counted in one context that its function has outside the tree. The format calls
 * that context detached, and the last one in the tree truncated. */
#ifndef KPRF_CUT_H
#define KPRF_CUT_H

#include "record/lane.h"

/* For a cut frame that is about to be timed. `is_call` is false when it only resumes. */
void cut_enter(struct lane *lane, struct frame *frame, bool is_call);

/* For a frame with TAG_ACTIVE, when it ends or is set aside. */
void cut_leave(struct lane *lane, struct frame *frame, uint64_t total, uint64_t self);

#endif
