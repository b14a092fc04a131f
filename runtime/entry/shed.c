#include "entry/shed.h"

#include "base/config.h"
#include "base/lock.h"
#include "code/sites.h"
#include "entry/hooks.h"

uint8_t shed_hits[1 << SHED_BITS];

static void silence(const struct branch *site)
{
    const struct branch idle = site->size ? sites_idle_form(site) : *site;

    sites_change(site, &idle);
}

void shed_site(const struct call *call)
{
    bool is_jump = call->style == KPRF_HOOKS_CYG && call->hook_pc == call->call_site;
    struct branch site = is_jump ? (struct branch){0} : sites_call_before(call->hook_pc);

    if (shield_is_up() || (!is_jump && !site.size))
        return;
    lock_write();
    /* A caller that goes past the pad is quicker still than an idle pad. */
    struct branch caller = site.size ? machine_call_before(call->call_site) : site;
    struct branch past = caller.size ? machine_past_pad(&caller, &site) : caller;
    if (!sites_change(&caller, &past))
        silence(&site);
    /* A copy of the function may be the one that jumps, and only its entry tells where it is. */
    for (struct branch jump = {0};
         call->style == KPRF_HOOKS_CYG &&
         sites_next_jump(is_jump ? call->function : call->hook_pc, (uintptr_t)hooks_exit, &jump);)
        silence(&jump);
    config.sheds_hooks = !sites_refusal;
    lock_release();
}
