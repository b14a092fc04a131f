/* Gets a module's plan: from the folder that `kprf attach` has filled, or by running the planner.
 */
#ifndef KPRF_PLANS_H
#define KPRF_PLANS_H

#include "code/helper.h"
#include "kprf_plan.h"

/* Set it before an attached runtime starts. */
extern HIDDEN const char *plans_folder;

/* It stays mapped. If there is none, `failure` says why. Needs the shield, and not the lock. */
const struct kprf_plan *plans_get(const struct module *module, const char **failure);

/* The file that `kprf attach` has left for the module, with that suffix. */
struct helper_answer plans_read_ready(const struct module *module, const char *suffix);

#define PLAN_PART(plan, part) ((const void *)((const char *)(plan) + (plan)->part.offset))

/* NULL for 0. */
INLINE const char *plan_text(const struct kprf_plan *plan, uint32_t text)
{
    return text ? (const char *)PLAN_PART(plan, texts) + text : NULL;
}

#endif
