/* Points modules' slots at the wrappers of KPRF_WAITS and the thunks of KPRF_CALLS, at the start
 * and whenever modules have come.
 *
 * dlopen cannot be wrapped, as it looks at its caller. But a library's _init calls __gmon_start__
 * before its constructors run. Where that does not reach us, the next dlsym of the thread does. */
#include "features/imports/rebind.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/attached.h"
#include "base/config.h"
#include "base/heap.h"
#include "base/lock.h"
#include "base/message.h"
#include "code/modules.h"
#include "code/real.h"
#include "features/allocations/heap_slots.h"
#include "features/attach/called_slots.h"
#include "features/attach/doors.h"
#include "features/imports/import_globs.h"
#include "features/imports/imports.h"
#include "features/instrument/instrument.h"
#include "features/sampler/libc_threads.h"
#include "features/waits/openmp.h"
#include "features/waits/wait_calls.h"
#include "features/waits/waits.h"
#include "process/brief.h"
#include "process/primary.h"
#include "process/process.h"
#include "process/unload.h"
#include "record/feature.h"

static bool is_on, has_deep_binding;
static THREAD_LOCAL bool has_opened;

/* The write lock guards these. */
static uint64_t loads_seen;
static size_t first_late;
static bool may_load, has_new_address;
static struct listed {
    struct linkage *modules;
    size_t count, capacity;
} known;

static void rebind_new_modules(void);

static void before_dlopen(int flags)
{
    has_opened = true;
    if (flags & RTLD_DEEPBIND)
        store_release(&has_deep_binding, true);
}

static void before_dlsym(int unused)
{
    (void)unused;
    if (has_opened)
        rebind_new_modules();
    has_opened = false;
}

static loader_listener *listener_for(const char *name)
{
    if (strncmp(name, "dl", 2) != 0)
        return NULL;
    if (strcmp(name, "dlopen") == 0)
        return before_dlopen;
    return strcmp(name, "dlsym") == 0 || strcmp(name, "dlvsym") == 0 ? before_dlsym : NULL;
}

static void give_up(const struct linkage *module, const struct slot *slot, bool is_counted,
                    const char *reason)
{
    static bool has_said;

    if (!is_counted && wait_calls_include(slot->name))
        waits_note(KPRF_WAITS_UNBOUND);
    if (is_counted && !has_said)
        message_say("KPRF_CALLS: not counting the calls of %s by %s, and perhaps others, as %s",
                    slot->name, *module->image.name ? module->image.name : "the program", reason);
    has_said |= is_counted;
}

/* The function that the slot leads to, or 0 if it is better left alone. A program at a fixed
 * address lends libraries its PLT stub as a function's address, and that goes through its slot. */
static uintptr_t target_of(const struct scope *scope, const struct linkage *module,
                           const struct slot *slot, uintptr_t value)
{
    if (slot->use == SLOT_CALL)
        return linkage_holds(module, value) && !in_runtime(value)
                   ? binding_resolve(scope, module, slot)
                   : value;
    if (linkage_holds(scope->modules, value) && !in_runtime(value))
        return 0;
    return slot->use == SLOT_ADDRESS || value == binding_resolve(scope, module, slot) ? value : 0;
}

static void rebind_slot(const struct scope *scope, const struct linkage *module,
                        const struct slot *slot)
{
    bool is_openmp = config.waits && openmp_notice_import(slot->name);
    bool starts_region = is_openmp && openmp_starts_region(slot->name);
    bool is_wait = config.waits && wait_calls_include(slot->name) &&
                   (is_openmp || linkage_asks_libc(module, slot));
    struct import_request request = {.name = slot->name,
                                     .is_counted = slot->use != SLOT_DATA &&
                                                   import_globs_choose(scope, module, slot->name) &&
                                                   imports_can_count(slot->name),
                                     .is_address = slot->use != SLOT_CALL,
                                     .listener = listener_for(slot->name)};

    if (!is_wait && !starts_region && !request.is_counted && !request.listener)
        return;
    request.is_address &= !attached.is_late;
    if (attached.is_late && !called_slots_has(module, slot)) {
        if (request.is_counted ||
            (is_wait && slot->use == SLOT_ADDRESS && module == scope->modules))
            give_up(module, slot, request.is_counted, "it may have taken its address by now");
        return;
    }
    uintptr_t old = load_relaxed(slot->place);
    if (imports_is_thunk(old))
        return;
    if (!(request.target = target_of(scope, module, slot, old))) {
        if (slot->use == SLOT_CALL && old && module >= scope->modules + scope->first_late)
            give_up(module, slot, request.is_counted,
                    "it is not bound yet and could mean several; set LD_BIND_NOW=1");
        return;
    }
    bool is_frame = false;
    /* A library of the program's may have a `send` of its own, with other arguments. */
    request.is_of_libc =
        linkage_asks_libc(module, slot) && binding_is_like_libc(scope, request.target);
    is_wait &= is_openmp || request.is_of_libc;
    uintptr_t value = is_wait ? wait_calls_wrap(scope, slot->name, request.target, &is_frame) : 0;
    value = starts_region ? openmp_wrap(scope, slot->name, request.target) : value;
    value = request.target = value ? value : request.target;
    may_load |= request.listener == before_dlopen && module == scope->modules;
    if ((request.is_counted && !is_frame) || request.listener) {
        value = imports_thunk(&request);
        has_new_address |= request.is_address && request.is_counted;
    }
    if (!value)
        give_up(module, slot, request.is_counted, "too many functions match");
    else if (value != old && !linkage_write(module, slot->place, old, value))
        give_up(module, slot, request.is_counted, "its table of addresses cannot be written");
}

/* A function must have one address in all modules. */
static void share_addresses(const struct scope *scope, const struct linkage *module)
{
    for (struct slot slot = {0}; linkage_next_slot(module, &slot);) {
        uintptr_t old = slot.use == SLOT_CALL ? 0 : load_relaxed(slot.place);
        uintptr_t thunk = old ? imports_address_thunk(slot.name, old) : 0;
        if (!thunk)
            continue;
        if (!slot.is_import || !import_globs_choose(scope, module, slot.name))
            imports_overlook(thunk, module);
        linkage_write(module, slot.place, old, thunk);
    }
}

static bool is_spared(const struct scope *scope, const struct linkage *module)
{
    return module != scope->modules && (linkage_holds(module, (uintptr_t)runtime_text_start) ||
                                        linkage_holds(module, getauxval(AT_BASE)));
}

static void rebind_scope(const struct scope *scope, size_t first_new)
{
    has_new_address = false;
    if (!attached.is_late || attached.order->traces_allocations)
        heap_slots_rebind(scope, first_new);
    for (size_t i = first_new; i < scope->count; i++) {
        const struct linkage *module = &scope->modules[i];
        unload_register(&module->image);
        if (attached.is_late && !is_spared(scope, module))
            doors_open(scope, module);
        if (config.sample_hz && !is_spared(scope, module))
            libc_threads_rebind(scope, module);
        for (struct slot slot = {0}; !is_spared(scope, module) && linkage_next_slot(module, &slot);)
            if (slot.is_import)
                rebind_slot(scope, module, &slot);
    }
    for (size_t i = has_new_address ? 0 : first_new; config.calls && i < scope->count; i++)
        if (!is_spared(scope, &scope->modules[i]))
            share_addresses(scope, &scope->modules[i]);
}

static int count_module(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)info, (void)size;
    ++*(size_t *)count;
    return 0;
}

struct listing {
    size_t old_left; /* of the loader's list, which has the new modules last */
    size_t next_known, count;
};

/* Old modules keep their order, so their entries only move up. Nothing binds to the vDSO. */
static int list_module(struct dl_phdr_info *info, size_t size, void *data)
{
    struct listing *listing = data;
    size_t at = listing->old_left ? MAX(listing->next_known, listing->count) : known.count;
    struct linkage module;

    (void)size;
    listing->old_left -= listing->old_left > 0;
    while (at < known.count && known.modules[at].image.headers != info->dlpi_phdr)
        at++;
    if (at < known.count) {
        if (at != listing->count)
            known.modules[listing->count] = known.modules[at];
        listing->count++;
        listing->next_known = at + 1;
    } else if (linkage_read(&module, image_from_loader(info)) &&
               !linkage_holds(&module, getauxval(AT_SYSINFO_EHDR))) {
        known.modules[listing->count++] = module;
    }
    return 0;
}

static bool list_modules(uint64_t new_count)
{
    size_t count = 0;

    dl_iterate_phdr(count_module, &count);
    if (count > known.capacity) {
        heap_free(known.modules, known.capacity * sizeof *known.modules);
        known.modules = heap_alloc(2 * count * sizeof *known.modules);
        known.capacity = known.modules ? 2 * count : 0;
        known.count = 0;
    }
    if (!known.modules)
        return false;
    struct listing listing = {.old_left = count - MIN(count, new_count)};
    dl_iterate_phdr(list_module, &listing);
    known.count = listing.count;
    return true;
}

/* An attached runtime cannot tell which modules came by dlopen. None before libc did. */
static size_t count_early(const struct scope *scope)
{
    for (size_t i = 0; attached.is_late && i < scope->count; i++)
        if (binding_find(&scope->modules[i], "gnu_get_libc_version", NULL))
            return i + 1;
    return scope->count;
}

/* New modules are last in the loader's list. Going over an old one again does no harm. */
static void rebind_up_to(uint64_t loads)
{
    if (!list_modules(loads - loads_seen))
        return;
    struct scope scope = {known.modules, known.count,
                          .has_deep_binding = load_acquire(&has_deep_binding)};
    scope.first_late = first_late = loads_seen ? first_late : count_early(&scope);
    if (!loads_seen) {
        import_globs_start(&scope);
        if (config.waits)
            wait_calls_enter_stdio(&scope);
    }
    rebind_scope(&scope, scope.count - MIN(scope.count, loads - loads_seen));
    store_release(&loads_seen, loads);
}

static int count_loads(struct dl_phdr_info *info, size_t size, void *loads)
{
    (void)size;
    *(uint64_t *)loads = info->dlpi_adds;
    return 1;
}

/* The loader lists and removes no module while this runs. */
static int rebind_unless_changed(struct dl_phdr_info *info, size_t size, void *loads)
{
    (void)size;
    lock_write();
    if (info->dlpi_adds == *(uint64_t *)loads && info->dlpi_adds != loads_seen && gate_is_open())
        rebind_up_to(info->dlpi_adds);
    lock_release();
    return 1;
}

/* A module is listed before it is relocated. dladdr waits for another thread's dlopen to end. */
static void rebind_new_modules(void)
{
    uint64_t loads;
    Dl_info unused;

    shield_raise();
    while (gate_is_open() && dl_iterate_phdr(count_loads, &loads) &&
           loads != load_acquire(&loads_seen)) {
        uint64_t before = loads;
        dladdr(NULL, &unused);
        dl_iterate_phdr(rebind_unless_changed, &before);
        if (dl_iterate_phdr(count_loads, &loads) && loads == before)
            break;
    }
    shield_lower();
}

void rebind_notice_module(void)
{
    /* Our own constructor runs after the libraries', which may make calls and start threads. */
    if (!gate.value && process_can_start() && config_names_libraries())
        process_start();
    instrument_new_modules();
    if (brief_is_asleep && brief_has_new_module())
        process_start();
    if (load_acquire(&is_on) && !shield_is_up())
        rebind_new_modules();
}

/* A deeply bound plugin calls the copy of the runtime that it brought. */
WRAPPER void __gmon_start__(void);
WRAPPER void __gmon_start__(void)
{
    primary_runtime()->notice_module();
}

/* It waits for the end only if the program opens plugins, as many close stderr before that. */
static void report_globs(void)
{
    if (process_is_fork())
        return;
    lock_write();
    import_globs_report();
    lock_release();
}

static void started(void)
{
    if (!config.waits && !config.calls && !config.sample_hz && !attached.is_late &&
        !heap_slots_are_wanted())
        return;
    real_resolve();
    if (real.is_static) {
        if (config.calls)
            message_say("KPRF_CALLS: a static program imports no functions");
        lock_write();
        waits_note(KPRF_WAITS_STATIC);
        lock_release();
        return;
    }
    rebind_new_modules();
    store_release(&is_on, true);
    if (!may_load)
        report_globs();
}

static void leave(void)
{
    lock_write();
    linkage_restore_all();
    lock_release();
}

static void after_fork(bool is_intact)
{
    if (!is_intact)
        known = (struct listed){0};
}

struct feature imports_feature = {
    .fork = after_fork, .started = started, .leave = leave, .finish = report_globs};
