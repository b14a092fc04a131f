#include "features/light/forms.h"

#include <errno.h>
#include <string.h>

#include "base/heap.h"
#include "code/eh_frame.h"
#include "code/modules.h"
#include "code/patch.h"
#include "code/sites.h"
#include "record/tails.h"
#include "threads/counts.h"

/* Past this many comparisons in a row, the hook's own table is as quick. */
#define MOST_GUARDS 6

bool patcher_guarded[1 << GUARDED_BITS];

static uint32_t slot_count;
/* The sites that wait for patcher_finish_batch(). */
static struct site *waiting[PATCHER_BATCH];
static size_t waiting_count;
static bool has_new_stubs;

static bool is_same(const struct branch *one, const struct branch *other)
{
    return one->size == other->size && memcmp(one->bytes, other->bytes, one->size) == 0;
}

/* A module that was loaded again has its original code again. */
bool forms_change(struct site *site, struct branch form)
{
    if (!site->latest.size && is_same(&form, &site->original))
        return true;
    if (!(site->latest.size && sites_change(&site->latest, &form)) &&
        !sites_change(&site->original, &form))
        return false;
    site->latest = form;
    return true;
}

static bool all_lead_to_counted(const struct site *site)
{
    for (const struct shortcut *shortcut = site->shortcuts; shortcut;
         shortcut = shortcut->next_of_site)
        if (shortcut->entry && shortcut->entry->state != ROUTINE_COUNTED)
            return false;
    return true;
}

static struct branch into_stubs(const struct site *site)
{
    return machine_redirected(&site->original, site->shortcuts->stub.plan.address,
                              site->kind == SITE_CALL);
}

static struct branch wanted_form(const struct site *site)
{
    const struct routine *routine = site->routine;
    bool is_way_out = site->kind == SITE_EXIT || site->kind == SITE_TAIL;

    if (routine->state == ROUTINE_TIMED)
        return site->original;
    if (routine->state == ROUTINE_OFF && site->kind == SITE_CALL)
        return site->original;
    /* From either form, silence is a change of one byte, and so is the way back. */
    if (routine->state == ROUTINE_OFF)
        return site->shortcuts && site->latest.size && !is_same(&site->latest, &site->original)
                   ? machine_redirected_idle(&site->original, site->shortcuts->stub.plan.address)
                   : machine_silenced(&site->original);
    if (is_way_out && !routine->has_silent_exits)
        return site->original;
    if (site->kind == SITE_EXIT ? site->is_hot : site->is_silent)
        return machine_silenced(&site->original);
    return site->shortcuts && all_lead_to_counted(site) ? into_stubs(site) : site->original;
}

/* A compiler may merge the calls of a hook for two inlined functions, and the other one needs it.
 * A stub tells them apart, but silence does not. */
static void spare_if_shared(struct site *site)
{
    bool is_to_be_silent = site->state == ROUTINE_OFF || (site->kind == SITE_EXIT && site->is_hot);
    struct eh_entry host;

    if (site->style != KPRF_HOOKS_CYG || site->is_examined || !is_to_be_silent)
        return;
    site->is_examined = true;
    if (site->original.size && !site->latest.size && eh_frame_find(site->original.address, &host) &&
        machine_is_merged(host.start, host.end, &site->original))
        site->original.size = 0;
}

bool forms_settle(struct site *site)
{
    spare_if_shared(site);
    if (!site->original.size)
        return true;
    if (forms_change(site, wanted_form(site)))
        return true;
    /* What matters most is that an entry is not left silent. */
    return site->kind == SITE_ENTRY && site->state == ROUTINE_COUNTED &&
           forms_change(site, site->original);
}

/* Adds a stub to the end of its site's list, unless that has it. Nothing leads to it yet. */
static struct shortcut *add(struct site *from, struct site *entry, struct stub_plan plan)
{
    struct shortcut **end = &from->shortcuts, *last = NULL, *shortcut;
    unsigned count = 0;

    for (; *end; count++, last = *end, end = &last->next_of_site)
        if ((*end)->stub.plan.expected == plan.expected || (*end)->stub.plan.guard == GUARD_NONE)
            return NULL;
    const struct branch trial = machine_redirected(&from->original, 0, from->kind == SITE_CALL);
    if (count == MOST_GUARDS || slot_count == COUNTS_SLOTS || sites_refusal ||
        (entry && !entry->original.size) || !from->original.size ||
        !(last || sites_may_change(&from->original, &trial)) ||
        !(shortcut = heap_alloc(sizeof *shortcut)))
        return NULL;
    plan.tls = &own_counts;
    plan.slot = slot_count++;
    plan.site = from->original;
    plan.keeps_registers = from->style == KPRF_HOOKS_FENTRY;
    if (entry) {
        plan.entry = entry->original;
        plan.body = entry->hook_pc;
    }
    *shortcut = (struct shortcut){
        {plan, .described_as = (entry && from->kind != SITE_TAIL ? entry : from)->original.address,
         .hook_pc = from->hook_pc},
        .from = from,
        .entry = entry};
    int error = stubs_add(&shortcut->stub, from->original.address);
    /* Another module may have room near it. */
    sites_refusal = error == ENOMEM ? 0 : error;
    if (error) {
        slot_count--;
        heap_free(shortcut, sizeof *shortcut);
        return NULL;
    }
    has_new_stubs = true;
    *end = shortcut;
    if (entry) {
        shortcut->next_of_callee = entry->routine->shortcuts;
        entry->routine->shortcuts = shortcut;
    }
    return shortcut;
}

static void await_batch(struct site *site)
{
    if (waiting_count == PATCHER_BATCH)
        patcher_finish_batch();
    waiting[waiting_count++] = site;
}

/* Where a stub's guard fails, it goes on to the next stub in place of the hook. */
static void link_stubs(const struct site *site)
{
    for (const struct shortcut *shortcut = site->shortcuts; shortcut && shortcut->next_of_site;
         shortcut = shortcut->next_of_site) {
        const struct branch *miss = &shortcut->stub.calls.miss;
        const struct branch link =
            machine_redirected(miss, shortcut->next_of_site->stub.plan.address, false);
        sites_change(miss, &link);
    }
}

void patcher_finish_batch(void)
{
    if (has_new_stubs && !patch_publish())
        sites_refusal = ENOSYS;
    has_new_stubs = false;
    for (size_t i = 0; i < waiting_count; i++) {
        struct site *site = waiting[i];
        link_stubs(site);
        if (site->kind == SITE_EXIT || site->kind == SITE_TAIL)
            forms_silence_exits(site->routine);
        else
            forms_settle(site);
    }
    waiting_count = 0;
    patch_close();
}

void patcher_add_exit(struct site *site)
{
    site->is_hot = true;
    await_batch(site);
}

/* False unless the jump always goes to the target, or a stub can check that it does. */
static bool plan_for_jump(const struct site *tail, uintptr_t target, struct stub_plan *plan)
{
    uintptr_t jump = tail->hook_pc + TAILS_JUMP_OFFSET;
    const struct branch direct = machine_jump_at(jump);
    int through = machine_jump_register(jump);

    *plan = (struct stub_plan){.guard = through < 0 ? GUARD_NONE : GUARD_REGISTER,
                               .guard_register = (uint8_t)through,
                               .expected = target,
                               .body = jump,
                               .is_tail = true};
    return tail->state == ROUTINE_COUNTED &&
           (through >= 0 || sites_fixed_target(&direct) == target);
}

/* A direct call is pointed at its stub, and so needs no comparison. NULL for any other. */
static struct site *direct_call(struct site *entry, uintptr_t call_site)
{
    const struct branch call = machine_call_before(call_site);
    uintptr_t target = sites_fixed_target(&call);

    if (entry->style != KPRF_HOOKS_FENTRY || !target ||
        !machine_leads_to(target, entry->original.address) ||
        modules_at(call_site) != modules_at(target))
        return NULL;
    return routines_add_site(entry->routine, (struct site){.hook_pc = call_site,
                                                           .original = call,
                                                           .kind = SITE_CALL,
                                                           .style = entry->style});
}

/* Whether the first one's code is there for as long as the second's. */
static bool outlives(const struct site *callee, const struct site *caller)
{
    const struct module *module = modules_at(callee->hook_pc);

    return module && (module->is_program || module == modules_at(caller->hook_pc));
}

static struct shortcut *add_for_jump(struct site *entry, struct site *tail)
{
    uintptr_t start = sites_function_start(entry->hook_pc);
    struct stub_plan plan;
    bool may_have =
        entry->style == KPRF_HOOKS_FENTRY && machine_leads_to(start, entry->original.address) &&
        plan_for_jump(tail, start, &plan) && (plan.guard == GUARD_NONE || outlives(entry, tail));

    return may_have ? add(tail, entry, plan) : NULL;
}

static struct shortcut *add_for_call(struct site *entry, uintptr_t call_site)
{
    struct site *call = direct_call(entry, call_site);
    struct shortcut *shortcut =
        call ? add(call, entry, (struct stub_plan){.guard = GUARD_NONE}) : NULL;
    enum guard guard = entry->style == KPRF_HOOKS_FENTRY ? GUARD_RETURN : GUARD_CALL_SITE;

    if (call && call->shortcuts)
        return shortcut;
    *patcher_guard_mark(call_site) = true;
    return add(entry, entry, (struct stub_plan){.guard = guard, .expected = call_site});
}

/* A compiler may merge the calls of the hook for two inlined functions into one. */
static struct shortcut *add_for_inlined(struct site *entry)
{
    return add(entry, entry,
               (struct stub_plan){.guard = GUARD_FUNCTION, .expected = entry->routine->start});
}

const struct shortcut *patcher_add_shortcut(struct site *entry, enum origin_proof proof,
                                            uintptr_t from)
{
    struct shortcut *shortcut = NULL;

    if (entry->state != ROUTINE_COUNTED || sites_refusal)
        return NULL;
    if (proof == PROOF_JUMP)
        shortcut = add_for_jump(entry, (struct site *)from);
    else if (proof == PROOF_SITE)
        shortcut = add_for_inlined(entry);
    else if (!entry->is_inlined)
        shortcut = add_for_call(entry, from);
    if (shortcut)
        await_batch(shortcut->from);
    return shortcut;
}

void patcher_bypass(struct site *tail, uintptr_t target)
{
    struct stub_plan plan;

    /* Code in the same module may call any hooked function at any time. */
    if (tail->leads_to_hooks || modules_at(target) == modules_at(tail->hook_pc) ||
        !plan_for_jump(tail, target, &plan))
        return;
    if (plan.guard == GUARD_NONE)
        tail->is_silent = true;
    else
        add(tail, NULL, plan);
    await_batch(tail);
}
