/* Stores the machine frames that lie between some code and the innermost open call. */
#ifndef KPRF_BACKTRACES_H
#define KPRF_BACKTRACES_H

#include "code/modules.h"
#include "code/unwind.h"
#include "record/lane.h"

struct backtrace {
    kprf_ref innermost;         /* a struct kprf_backtrace, or 0 if no frame lies between */
    const struct frame *anchor; /* the open call, or NULL */
    kprf_ref returns;           /* only for a sample: see returns.h */
};

/* Whether the code is the runtime's. Signal handlers may call this. */
bool backtraces_is_ours(uintptr_t pc);

/* Signal handlers may call these two. They need the shield, and take the lock. */

/* Changes nothing in the lane, which may be `no_lane`. A cursor from a signal makes it a sample. */
struct backtrace backtraces_take(const struct lane *lane, struct cursor cursor);
/* Puts a module on record if it was loaded later than the others. NULL for code in none. */
const struct module *backtraces_module_at(uintptr_t address);

/* In a forked child. */
void backtraces_forget(void);

#endif
