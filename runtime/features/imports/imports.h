/* The imported functions that thunks stand for: those of KPRF_CALLS, and the loader's. */
#ifndef KPRF_IMPORTS_H
#define KPRF_IMPORTS_H

#include "code/linkage.h"
#include "features/imports/thunks.h"
#include "record/lane.h"

/* Told of each call before it is made. */
typedef void loader_listener(int second_argument);

struct import_request {
    const char *name;
    uintptr_t target;
    bool is_counted;
    bool is_address;           /* the thunk may be taken as the function's address */
    bool is_of_libc;           /* so it has few stack arguments, and the usual convention */
    loader_listener *listener; /* or NULL */
};

/* These need the write lock. */

/* False for the functions that nothing may stand in front of. */
bool imports_can_count(const char *name);
/* Finds or makes a thunk. 0 if none is left. */
uintptr_t imports_thunk(const struct import_request *request);
/* The thunk that is the address of a function, or 0. */
uintptr_t imports_address_thunk(const char *name, uintptr_t target);
/* Such a thunk must go into every module, for pointers to compare as before. This says that a
 * module's calls of it are not to be counted. */
void imports_overlook(uintptr_t thunk, const struct linkage *module);

/* Signal handlers may call these. */

INLINE bool imports_is_thunk(uintptr_t address)
{
    return address - (uintptr_t)thunks < sizeof thunks;
}

uintptr_t imports_target(uintptr_t thunk);

/* If `function` was called by its own thunk, the address that the thunk returns to; otherwise 0. */
INLINE uintptr_t imports_site_of(uintptr_t function, uintptr_t return_address)
{
    if (likely(!thunks_is_return(return_address)) || !this_lane->top)
        return 0;
    uintptr_t caller = this_lane->top->function & ADDRESS_BITS;
    return imports_is_thunk(caller) && imports_target(caller) == function
               ? this_lane->top->call_site
               : 0;
}

#endif
