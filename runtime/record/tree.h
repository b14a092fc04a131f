/* A lane's calling-context tree. These take the lock when something is new. */
#ifndef KPRF_TREE_H
#define KPRF_TREE_H

#include "record/lane.h"

/* Needs the write lock. */
bool tree_create(struct lane *lane);
/* Frees a lane's tables, and may merge its spreads into the process's. Needs the write lock. */
void tree_free(struct lane *lane);

/* A function's record, or a stand-in from functions.h. */
kprf_ref tree_function(struct lane *lane, uintptr_t function, enum kprf_hook_style style);

/* Where a call counts. `function` is an address, or a name with TAG_REGION. The size is 0. */
struct tagged_target tree_target(struct lane *lane, kprf_ref caller, uintptr_t function,
                                 enum kprf_hook_style style);

/* Marks a function in a gap that is not instrumented. */
#define TAG_UNHOOKED TAG(15)

/* The context of a frame in a gap, or `caller` if there is no room for it. */
kprf_ref tree_counted(struct lane *lane, kprf_ref caller, uintptr_t function);

/* The context that a caller's callees hang on: its own, unless it was excluded or dropped. */
kprf_ref tree_anchor(kprf_ref caller);
/* The function of that context, or 0. */
kprf_ref tree_function_in(kprf_ref context);

/* NULL for want of memory. */
struct known *tree_known(struct lane *lane, kprf_ref function);
/* Gives a function its cut context, if it has none. NULL if there is no room. */
struct kprf_cut *tree_cut(struct lane *lane, struct known *known, uint32_t flags);

#endif
