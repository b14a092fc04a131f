#include "record/routines.h"

#include "base/heap.h"
#include "base/lock.h"
#include "code/cfi.h"
#include "code/exclude.h"
#include "code/parts.h"
#include "code/sites.h"
#include "record/mode.h"

/* What a lane's tables hold for "there is none". */
#define NONE 1

struct site routines_no_site;

static struct routine *newest;
static struct map by_start, instrumented_modules;

bool routines_is_loaded(const struct routine *routine)
{
    struct image image;
    const struct module *module =
        image_find_idle(routine->start, true, &image) ? modules_find(&image) : NULL;

    return module && module->signature == routine->module_signature;
}

static struct routine *find_or_add(uintptr_t start)
{
    struct image image;
    const struct module *module =
        image_find(start, false, &image) ? modules_register(&image) : NULL;
    struct routine *routine = (struct routine *)map_get(&by_start, start);

    if (!module)
        return NULL;
    if (routine && routine->module_signature == module->signature)
        return routine;
    if (!(routine = heap_alloc(sizeof *routine)) || !map_put(&by_start, start, (uintptr_t)routine))
        return NULL;
    enum choice choice = exclude_choice_at(modules_key(module, start));
    *routine = (struct routine){.next = newest,
                                .start = start,
                                .module_signature = module->signature,
                                .state = choice == CHOICE_EXCLUDED ? ROUTINE_OFF : ROUTINE_TIMED,
                                .is_excluded = choice == CHOICE_EXCLUDED,
                                .stays_timed = choice == CHOICE_PINNED};
    store_release(&newest, routine);
    return routine;
}

static bool has_instrumented(uint64_t module_signature)
{
    return map_get(&instrumented_modules, module_signature);
}

static void note_instrumented(struct routine *routine)
{
    if (!routine->is_instrumented)
        map_put(&instrumented_modules, routine->module_signature, 1);
    routine->is_instrumented = true;
}

struct routine *routines_starting_at(uintptr_t start)
{
    struct routine *routine = start ? find_or_add(start) : NULL;

    if (!routine || routine->is_instrumented)
        return routine;
    const struct module *module = modules_at(start);
    if (!routine->has_sought_origin && module && has_instrumented(module->signature)) {
        routine->has_sought_origin = true;
        routine->origin = routines_starting_at(parts_origin(module, start));
    }
    return routine->origin && routine->origin->is_instrumented ? routine->origin : routine;
}

struct routine *routines_at(struct lane *lane, uintptr_t pc)
{
    uintptr_t known = pc && mode.demotes ? map_get(&lane->routine_at, pc) : NONE;

    if (known)
        return known == NONE ? NULL : (struct routine *)known;
    uintptr_t start = cfi_function_at(pc);
    lock_write();
    struct routine *routine = routines_starting_at(start);
    map_put(&lane->routine_at, pc, routine ? (uintptr_t)routine : NONE);
    lock_release();
    return routine;
}

struct site *routines_add_site(struct routine *routine, struct site wanted)
{
    struct site *site = routine->sites;

    while (site && site->hook_pc != wanted.hook_pc)
        site = site->next;
    if (site || !(site = heap_alloc(sizeof *site)))
        return site;
    *site = wanted;
    site->routine = routine;
    site->state = (uint8_t)routine->state;
    site->next = routine->sites;
    store_release(&routine->sites, site);
    return site;
}

void routines_set_state(struct routine *routine, enum routine_state state)
{
    store_release(&routine->state, state);
    for (struct site *site = routine->sites; site; site = site->next)
        store_release(&site->state, (uint8_t)state);
}

struct routine *routines_first(void)
{
    return newest;
}

struct routine *routines_find(uintptr_t start)
{
    return start ? (struct routine *)map_get(&by_start, start) : NULL;
}

/* A function may be inlined in itself, but a machine function's own hook is the first to fire. */
static bool is_inlined_entry(const struct routine *routine, uintptr_t hook_pc)
{
    uintptr_t start = cfi_function_at(hook_pc);
    struct routine *machine = start ? find_or_add(start) : NULL;

    if (!machine)
        return false;
    if (routines_starting_at(start) != routine)
        return true;
    if (!machine->own_entry)
        machine->own_entry = hook_pc;
    return machine->own_entry != hook_pc;
}

static struct routine *routine_of_call(const struct call *call, enum site_kind kind)
{
    if (call->style == KPRF_HOOKS_FENTRY && kind != SITE_ENTRY)
        return routines_starting_at(cfi_function_at(call->hook_pc - 1));
    struct routine *routine = find_or_add(
        call->style == KPRF_HOOKS_FENTRY ? sites_function_start(call->hook_pc) : call->function);
    if (routine)
        note_instrumented(routine);
    return routine;
}

struct site *routines_site(struct lane *lane, const struct call *call, enum site_kind kind)
{
    /* A hook that was jumped to has its function's return address, so only the function tells. */
    bool is_jump = call->style == KPRF_HOOKS_CYG && call->hook_pc == call->call_site;
    uintptr_t hook_pc = is_jump ? call->function : call->hook_pc;
    /* One call of a hook may serve several inlined functions. */
    uint64_t key = hook_pc + (call->style == KPRF_HOOKS_CYG ? scatter(call->function) : 0);
    uintptr_t known = !mode.demotes || in_runtime(hook_pc) ? NONE : map_get(&lane->site_at, key);

    if (known)
        return known == NONE ? NULL : (struct site *)known;
    struct site wanted = {.hook_pc = hook_pc, .kind = kind, .style = call->style};
    if (!is_jump)
        wanted.original = sites_call_before(hook_pc);
    lock_write();
    struct routine *routine = routine_of_call(call, kind);
    if (routine && kind == SITE_ENTRY && call->style == KPRF_HOOKS_CYG)
        wanted.is_inlined = is_inlined_entry(routine, hook_pc);
    struct site *site = routine ? routines_add_site(routine, wanted) : NULL;
    map_put(&lane->site_at, key, site ? (uintptr_t)site : NONE);
    lock_release();
    return site;
}

struct routine *routines_of_frame(struct lane *lane, const struct frame *frame)
{
    uintptr_t function = frame->function & ADDRESS_BITS;
    const struct call entry = {.function = function,
                               .hook_pc = frame->target.style == KPRF_HOOKS_FENTRY ? function
                                                                                   : frame->hook_pc,
                               .style = frame->target.style};
    const struct site *site =
        frame->function & (TAG_FLOOR | TAG_REGION) ? NULL : routines_site(lane, &entry, SITE_ENTRY);

    return site ? site->routine : NULL;
}

void routines_after_fork(bool is_intact)
{
    parts_forget();
    if (is_intact)
        return;
    by_start = instrumented_modules = (struct map){0};
    for (struct routine *routine = newest; routine; routine = routine->next) {
        if (!map_get(&by_start, routine->start))
            map_put(&by_start, routine->start, (uintptr_t)routine);
        if (routine->is_instrumented)
            map_put(&instrumented_modules, routine->module_signature, 1);
    }
}
