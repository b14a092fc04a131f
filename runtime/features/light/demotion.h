/* Makes a function count-only, and timed again. All but the first need the write lock. */
#ifndef KPRF_DEMOTION_H
#define KPRF_DEMOTION_H

#include "record/routines.h"

/* A site of a count-only function that cannot be patched goes on calling its hook. This table lets
 * that return early. An entry holds the site's `hook_pc`, and above that one more than its slot. */
#define KEPT_SITE_BITS 10
#define KEPT_SLOT_SHIFT 47
extern HIDDEN uint64_t kept_sites[1 << KEPT_SITE_BITS];

INLINE uint64_t *demotion_kept_site(uintptr_t hook_pc)
{
    return &kept_sites[scatter(hook_pc) >> (64 - KEPT_SITE_BITS)];
}

/* The hooks that the changed code has to know of. */
struct demotion_hooks {
    void (*count_slowly)(void);
    uintptr_t exit;
};

extern HIDDEN struct demotion_hooks demotion_hooks;

/* False if it has to stay timed. `function` is its record, or 0 while nothing is recorded. */
bool demotion_begin(struct routine *routine, kprf_ref function);
/* False if it has to stay count-only. */
bool demotion_end(struct routine *routine);

/* Takes a site of a function that is not timed out of the hooks' way. Sites become known only as
 * they are met. */
void demotion_patch(struct site *site);

#define CALLS_WORTH_TELLING 4096

/* If the system has refused, notes that so many more calls were timed for it. Needs no lock. */
void demotion_tell_of_refusal(uint64_t calls);

/* Makes all stubs be passed by, or used again. */
void demotion_set_idle(bool is_idle);
bool demotion_is_idle(void);
/* The program is about to give up the right to change code, so no stub may be idle from now on. */
void demotion_keep_counting(void);

#endif
