#include "features/light/demotion.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/message.h"
#include "code/cfi.h"
#include "code/sites.h"
#include "code/stubs.h"
#include "threads/counts.h"

uint64_t kept_sites[1 << KEPT_SITE_BITS];
struct demotion_hooks demotion_hooks;

static bool stubs_are_idle, must_keep_counting;

/* The report always says it. A run that had little to gain is spared the line. */
void demotion_tell_of_refusal(uint64_t calls)
{
    static uint64_t refused_calls;

    if (!sites_refusal || load_relaxed(&refused_calls) >= CALLS_WORTH_TELLING)
        return;
    atomic_or(&store_process->flags, KPRF_PROCESS_UNPATCHED);
    uint64_t before = atomic_add(&refused_calls, calls);
    if (before < CALLS_WORTH_TELLING && before + calls >= CALLS_WORTH_TELLING)
        message_say("this system does not let the program's code be changed (%s), so `light` "
                    "times every call; counts stay exact",
                    message_cause(sites_refusal));
}

static bool counts_calls(const struct site *site)
{
    return site->kind == SITE_ENTRY && site->routine->state != ROUTINE_EXCLUDED;
}

static bool give_stub(struct site *site)
{
    struct stub_plan plan = {.tls = &own_counts,
                             .slot = site->routine->slot,
                             .keeps_registers = site->style == KPRF_HOOKS_FENTRY};

    if (site->stub.address || sites_refusal)
        return site->stub.address;
    int error = stubs_add(&site->original, &plan, demotion_hooks.count_slowly);
    if (!error)
        site->stub = plan;
    /* Another module may have room near it. */
    else if (error != ENOMEM)
        sites_refusal = error;
    return !error;
}

/* A module that was loaded again has its original code again. */
static bool change(struct site *site, struct branch form)
{
    if (!sites_change(&site->original, &form) &&
        !(site->latest.size && sites_change(&site->latest, &form)))
        return false;
    site->latest = form;
    return true;
}

static bool patch(struct site *site)
{
    const struct branch *call = &site->original;

    if (!call->size)
        return false;
    if (!counts_calls(site) || (stubs_are_idle && machine_pad_after(call) != PAD_NONE))
        return change(site, sites_idle_form(call));
    if (!give_stub(site))
        return false;
    if (stubs_are_idle)
        return change(site, machine_redirected_idle(call, site->stub.address));
    if (site->stub.keeps_registers && sites_fill_pad(call, &site->stub) == PAD_COUNTS)
        return change(site, machine_into_pad(call));
    return change(site, machine_redirected(call, site->stub.address));
}

static bool restore(struct site *site)
{
    return !site->latest.size || change(site, site->original);
}

/* They can only be in the function's own code, or in a copy of it. */
static void patch_jumps_to_exit(struct routine *routine)
{
    for (const struct site *entry = routine->sites; entry; entry = entry->next) {
        if (entry->kind != SITE_ENTRY ||
            routines_starting_at(cfi_function_at(entry->hook_pc)) != routine)
            continue;
        for (struct branch jump = {0};
             sites_next_jump(entry->hook_pc, demotion_hooks.exit, &jump);) {
            struct site *site = routines_add_site(
                routine,
                (struct site){.hook_pc = jump.address + 1, .original = jump, .kind = SITE_EXIT});
            if (site)
                patch(site);
        }
    }
}

static void note_host(const struct site *entry)
{
    struct routine *host = routines_starting_at(cfi_function_at(entry->hook_pc));

    if (!host || host == entry->routine)
        return;
    host->hosts_counted = entry->routine->is_inlined = true;
    if (entry->routine->record)
        atomic_or(&entry->routine->record->flags, KPRF_FUNCTION_INLINED);
}

void demotion_patch(struct site *site)
{
    uint64_t slot = counts_calls(site) ? site->routine->slot + 1 : 0;

    if (site->routine->state == ROUTINE_TIMED)
        return;
    if (counts_calls(site) && site->style == KPRF_HOOKS_CYG)
        note_host(site);
    if (site->hook_pc == site->routine->start)
        patch_jumps_to_exit(site->routine);
    if (!patch(site) && slot >> (64 - KEPT_SLOT_SHIFT) == 0)
        *demotion_kept_site(site->hook_pc) = site->hook_pc | slot << KEPT_SLOT_SHIFT;
    demotion_tell_of_refusal(0);
}

/* Only a function that can be unwound can be found in a gap or a sample. */
static bool has_unwind_entries(const struct routine *routine)
{
    for (const struct site *site = routine->sites; site; site = site->next)
        if (site->kind == SITE_ENTRY && !cfi_function_at(site->hook_pc))
            return false;
    return true;
}

bool demotion_begin(struct routine *routine, kprf_ref function)
{
    size_t patched = 0, kept = 0;

    if (sites_refusal || routine->state != ROUTINE_TIMED || store_is_full(STORE_FIGURES) ||
        !has_unwind_entries(routine) || !counts_give_slot(routine, function))
        return false;
    for (struct site *site = routine->sites; site; site = site->next) {
        if (site->kind == SITE_ENTRY && site->style == KPRF_HOOKS_CYG)
            note_host(site);
        if (site->kind == SITE_ENTRY)
            ++*(patch(site) ? &patched : &kept);
    }
    demotion_tell_of_refusal(0);
    if (!patched)
        return false;
    routine->counted_tick = clock_now();
    if (function)
        ((struct kprf_function *)store_at(function))->counted_tick = routine->counted_tick;
    routine->demotion_count++;
    routine->demotion = changes.demotions + 1;
    store_release(&routine->state, ROUTINE_COUNTED);
    store_release(&changes.demotions, routine->demotion);
    store_release(&changes.stale_edges, changes.stale_edges + (kept > 0));
    gate_move();
    return true;
}

static bool restore_all(const struct routine *routine, bool entries)
{
    bool has_all = true;

    for (struct site *site = routine->sites; site; site = site->next)
        if ((site->kind == SITE_ENTRY) == entries)
            has_all &= restore(site);
    return has_all;
}

/* The exits come first, so that every timed call has one. An entry that cannot be restored goes on
 * counting, and the exits that follow it find no frame. */
bool demotion_end(struct routine *routine)
{
    if (routine->state != ROUTINE_COUNTED || !routines_is_loaded(routine) ||
        !restore_all(routine, false))
        return false;
    memset(kept_sites, 0, sizeof kept_sites);
    store_release(&routine->state, ROUTINE_TIMED);
    routine->is_counted_for_pause = false;
    restore_all(routine, true);
    return true;
}

static bool is_patched(const struct site *site)
{
    return site->latest.size &&
           memcmp(site->latest.bytes, site->original.bytes, site->latest.size) != 0;
}

void demotion_set_idle(bool is_idle)
{
    bool has_all = true;

    if (is_idle == stubs_are_idle || (is_idle && must_keep_counting))
        return;
    stubs_are_idle = is_idle;
    for (struct routine *routine = counts_first_routine(); routine; routine = routine->next_slot)
        for (struct site *site = routines_is_loaded(routine) ? routine->sites : NULL; site;
             site = site->next)
            if (site->kind == SITE_ENTRY && is_patched(site))
                has_all &= patch(site) || restore(site);
    if (!has_all && !is_idle) {
        message_say("the calls of count-only functions are missing from here on: their counting "
                    "was switched off during a stop, and the code can no longer be changed");
        atomic_or(&store_process->flags, KPRF_PROCESS_CUT_SHORT);
    }
}

void demotion_keep_counting(void)
{
    demotion_set_idle(false);
    must_keep_counting = true;
}

bool demotion_is_idle(void)
{
    return stubs_are_idle;
}
