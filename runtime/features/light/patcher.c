#include "features/light/patcher.h"

#include <string.h>

#include "base/clock.h"
#include "base/config.h"
#include "base/heap.h"
#include "base/invariant.h"
#include "base/lock.h"
#include "base/message.h"
#include "code/cfi.h"
#include "code/patch.h"
#include "code/sites.h"
#include "features/light/forms.h"

#define PATIENCE 1024

uintptr_t patcher_exit_hook;

static struct routine *first_demoted;
static struct site *diverted;
static bool must_keep_counting;

int32_t patcher_patience(void)
{
    return config.light_after ? (int32_t)MIN(2 * config.light_after, PATIENCE) : PATIENCE;
}

struct routine *patcher_first_demoted(void)
{
    return first_demoted;
}

static bool is_way_out(const struct site *site)
{
    return site->kind == SITE_EXIT || site->kind == SITE_TAIL;
}

static bool settle_ways_out(struct routine *routine)
{
    bool has_all = true;

    for (struct site *site = routine->sites; site; site = site->next)
        if (is_way_out(site))
            has_all &= forms_settle(site);
    return has_all;
}

/* A stub that leads here from another function's tail call follows this one's state too. */
static bool settle_ways_in(struct routine *routine)
{
    bool has_all = true;

    for (struct site *site = routine->sites; site; site = site->next)
        if (!is_way_out(site))
            has_all &= forms_settle(site) || site->kind == SITE_CALL;
    for (const struct shortcut *to = routine->shortcuts; to; to = to->next_of_callee)
        if (to->from->kind == SITE_TAIL && routines_is_loaded(to->from->routine))
            forms_settle(to->from);
    return has_all;
}

/* A hook that was jumped to cannot tell from where. Such jumps can only be in the function's own
 * code, or in a copy of it. */
static void find_jumps_to_exit(struct routine *routine)
{
    for (const struct site *entry = routine->sites; entry; entry = entry->next) {
        if (entry->kind != SITE_ENTRY || entry->style != KPRF_HOOKS_CYG || entry->is_inlined)
            continue;
        for (struct branch jump = {0}; sites_next_jump(entry->hook_pc, patcher_exit_hook, &jump);)
            routines_add_site(
                routine,
                (struct site){.hook_pc = jump.address + 1, .original = jump, .kind = SITE_EXIT});
    }
}

void forms_silence_exits(struct routine *routine)
{
    if (routine->state == ROUTINE_TIMED || sites_refusal)
        return;
    for (struct site *site = routine->sites; site; site = site->next)
        if (site->kind == SITE_EXIT && site->hook_pc == routine->start && !site->is_silent) {
            site->is_silent = true;
            find_jumps_to_exit(routine);
        }
    for (struct site *site = routine->sites; site; site = site->next)
        site->is_hot |= site->original.is_jump;
    routine->has_silent_exits = true;
    settle_ways_out(routine);
}

bool patcher_hook_exits(struct routine *routine, int32_t calls)
{
    bool were_silent = routine->has_silent_exits;

    for (struct site *site = routine->sites; site; site = site->next)
        site->patience = sites_refusal ? 0 : were_silent ? calls : MAX(site->patience, calls);
    routine->has_silent_exits = false;
    if (were_silent && !settle_ways_out(routine))
        routine->has_silent_exits = true;
    patch_close();
    return !routine->has_silent_exits;
}

static void note_host(const struct site *entry)
{
    struct routine *host = routines_starting_at(cfi_function_at(entry->hook_pc));

    if (host && entry->is_inlined)
        host->hosts_counted = true;
    entry->routine->is_inlined |= host && entry->is_inlined;
}

void patcher_meet(struct site *site)
{
    struct routine *routine = site->routine;

    if (site->kind == SITE_ENTRY && !routine->is_excluded)
        note_host(site);
    if (routine->state != ROUTINE_OFF)
        return;
    if (site->kind == SITE_EXIT)
        forms_silence_exits(routine);
    forms_settle(site);
    patch_close();
}

/* Only a function that can be unwound can be found in a gap or a sample. */
static bool has_unwind_entries(const struct routine *routine)
{
    for (const struct site *site = routine->sites; site; site = site->next)
        if (site->kind == SITE_ENTRY && !cfi_function_at(site->hook_pc))
            return false;
    return true;
}

bool patcher_demote(struct routine *routine, kprf_ref function)
{
    INVARIANT(lock_is_held_for_writing());
    if (routine->state != ROUTINE_TIMED || store_is_full(STORE_FIGURES) ||
        !has_unwind_entries(routine))
        return false;
    for (struct site *site = routine->sites; site; site = site->next) {
        site->patience = sites_refusal ? 0 : patcher_patience();
        if (site->kind == SITE_ENTRY)
            note_host(site);
    }
    if (!routine->demotion_count++) {
        routine->next_demoted = first_demoted;
        store_release(&first_demoted, routine);
    }
    routine->counted_tick = clock_now();
    if (function)
        ((struct kprf_function *)store_at(function))->counted_tick = routine->counted_tick;
    routine->demotion = changes.demotions + 1;
    store_release(&changes.demotions, routine->demotion);
    routines_set_state(routine, ROUTINE_COUNTED);
    gate_move();
    settle_ways_in(routine);
    patch_close();
    return true;
}

/* The exits come first, so that every timed call has one. A stub that cannot be taken away goes on
 * counting, and the exits that follow it find no frame. */
bool patcher_promote(struct routine *routine)
{
    INVARIANT(lock_is_held_for_writing());
    if (routine->state != ROUTINE_COUNTED || !routines_is_loaded(routine) ||
        !patcher_hook_exits(routine, 0))
        return false;
    routines_set_state(routine, ROUTINE_TIMED);
    routine->is_counted_for_pause = false;
    settle_ways_in(routine);
    patch_close();
    return true;
}

void patcher_switch_off(struct routine *routine)
{
    if (routine->state != ROUTINE_COUNTED || must_keep_counting || sites_refusal)
        return;
    routines_set_state(routine, ROUTINE_OFF);
    settle_ways_in(routine);
    forms_silence_exits(routine);
    patch_close();
}

void patcher_switch_on(struct routine *routine)
{
    if (routine->state != ROUTINE_OFF || routine->is_excluded)
        return;
    routines_set_state(routine, ROUTINE_COUNTED);
    if (!routines_is_loaded(routine))
        return;
    bool has_all = settle_ways_in(routine);
    has_all &= settle_ways_out(routine);
    patch_close();
    if (!has_all && sites_refusal && !(store_process->flags & KPRF_PROCESS_CUT_SHORT)) {
        message_say("the calls of count-only functions are missing from here on: their counting "
                    "was switched off during a stop, and the code can no longer be changed");
        atomic_or(&store_process->flags, KPRF_PROCESS_CUT_SHORT);
    }
}

void patcher_keep_counting(void)
{
    must_keep_counting = true;
    for (struct routine *routine = first_demoted; routine; routine = routine->next_demoted)
        patcher_switch_on(routine);
}

bool patcher_divert(const struct branch *original, const struct branch *form)
{
    struct site *site = heap_alloc(sizeof *site);

    if (!site)
        return false;
    *site = (struct site){.next = diverted, .original = *original};
    diverted = site;
    bool is_done = forms_change(site, *form);
    patch_close();
    return is_done;
}

static bool restore_list(struct site *site)
{
    bool has_all = true;

    for (; site; site = site->next)
        has_all &= !site->latest.size || forms_change(site, site->original);
    return has_all;
}

bool patcher_restore_all(void)
{
    bool has_all = restore_list(diverted);

    for (struct routine *routine = routines_first(); routine; routine = routine->next)
        if (routine->sites && routines_is_loaded(routine))
            has_all &= restore_list(routine->sites);
    patch_close();
    return has_all;
}

static void silence(const struct branch *site)
{
    const struct branch silent = site->size ? machine_silenced(site) : *site;

    sites_change(site, &silent);
}

void patcher_shed(const struct call *call, uintptr_t exit_hook)
{
    bool is_jump = call->style == KPRF_HOOKS_CYG && call->hook_pc == call->call_site;
    struct branch site = is_jump ? (struct branch){0} : sites_call_before(call->hook_pc);

    silence(&site);
    /* A copy of the function may be the one that jumps, and only its entry tells where it is. */
    for (struct branch jump = {0};
         call->style == KPRF_HOOKS_CYG && (is_jump || site.size) &&
         sites_next_jump(is_jump ? call->function : call->hook_pc, exit_hook, &jump);)
        silence(&jump);
    patch_close();
    config.sheds_hooks = !sites_refusal;
}
