/* Keeps functions apart when dlclose lets another module take their addresses. */
#ifndef KPRF_UNLOAD_H
#define KPRF_UNLOAD_H

#include "code/modules.h"
#include "record/lane.h"

struct unload {
    uintptr_t dynamic;     /* an address in the handle's module */
    struct module *module; /* that one, if it is on record */
    uint64_t unloaded_before;
    uint32_t profile;
};

/* Around the real dlclose. If the profile began in between, the end gets all zeros. */
struct unload unload_begin(const void *handle);
void unload_end(struct unload unload);

/* Does `work` under the write lock while no library is unmapped, as it may look at any of them. The
 * caller must not hold that lock yet. */
void unload_hold_off(void (*work)(void *data), void *data);

/* Before a function is looked up by its address. False if the answer must not be cached. */
bool unload_check(struct lane *lane, uintptr_t function);

/* modules_register(), for one that may be in the place of another whose dlclose we did not see.
 * Needs the write lock. */
void unload_register(const struct image *image);

/* Whether some module may be going. Needs the lock. */
bool unload_is_under_way(void);

/* Whether a dlclose has got the loader's lock. A forked child may have inherited it held. */
bool unload_has_met_loader(void);

/* In a forked child. */
void unload_forget(void);

#endif
