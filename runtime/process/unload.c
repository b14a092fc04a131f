#include "process/unload.h"

#include "base/attached.h"
#include "base/invariant.h"
#include "base/lock.h"
#include "code/cfi.h"
#include "code/module_file.h"
#include "code/real.h"
#include "code/symbols.h"
#include "threads/catch_up.h"

static uint64_t under_way;
static THREAD_LOCAL uint64_t under_way_here;
static bool has_met_loader;
static uint32_t profile; /* rises in each forked child */

static void announce(void)
{
    lock_write();
    store_release(&changes.unloads, changes.unloads + 1);
    cfi_forget();
    gate_move();
    lock_release();
}

/* Names are stored on both sides: samples need the module loaded, and its destructors are
 * new functions. Its file may be rebuilt as soon as dlclose returns. */
static void begin(void *data)
{
    struct unload *unload = data;

    under_way++;
    under_way_here++;
    has_met_loader = true;
    if ((unload->module = modules_at(unload->dynamic)))
        module_file_hold(unload->module);
    symbols_store_libraries();
    announce();
}

struct unload unload_begin(const void *handle)
{
    struct unload unload = {.dynamic = (uintptr_t)((const struct link_map *)handle)->l_ld,
                            .profile = profile};

    shield_raise();
    unload.unloaded_before = image_count_unloaded();
    unload_hold_off(begin, &unload);
    shield_lower();
    return unload;
}

/* Most often only the handle's own module goes, and then no other has to be looked at. */
static void find_the_gone(struct unload unload)
{
    uint64_t unloaded = image_count_unloaded() - unload.unloaded_before;

    unloaded -= unloaded && unload.module && modules_notice_unloaded(unload.module);
    for (struct module *module = modules_first(); module && unloaded; module = module->next)
        modules_notice_unloaded(module);
}

static void end(void *data)
{
    const struct unload *unload = data;

    under_way -= under_way_here > 0;
    under_way_here -= under_way_here > 0;
    symbols_store_libraries();
    if (unload->module)
        module_file_release(unload->module);
    announce();
}

void unload_end(struct unload unload)
{
    /* A destructor may have forked. */
    if (unload.profile != profile)
        unload.module = NULL;
    shield_raise();
    find_the_gone(unload);
    unload_hold_off(end, &unload);
    shield_lower();
}

struct locked_work {
    void (*work)(void *data);
    void *data;
};

static void work_locked(void *data)
{
    const struct locked_work *locked = data;

    lock_write();
    locked->work(locked->data);
    lock_release();
}

/* The write lock keeps a dlclose from beginning. Another thread's that has begun shows that the
 * loader's lock can be had in this process. */
void unload_hold_off(void (*work)(void *data), void *data)
{
    INVARIANT(!lock_is_held());
    lock_write();
    bool needs_loader = under_way > under_way_here;
    if (!needs_loader)
        work(data);
    lock_release();
    if (needs_loader)
        image_hold_all(work_locked, &(struct locked_work){work, data});
}

static bool is_in_library(uintptr_t address)
{
    const struct module *module = modules_at(address);

    return !module || !module->is_program;
}

/* While a dlclose is under way, or if none reaches our wrapper, a call into a library from
 * outside checks each time that the library is still the same. When attached, one that is loaded
 * in its place has no hooks. */
bool unload_check(struct lane *lane, uintptr_t function)
{
    if ((!load_relaxed(&under_way) && (real.sees_dlclose || attached.is_late)) ||
        in_runtime(function) || !is_in_library(function))
        return true;
    const struct frame *caller = lane->top;
    if (!(caller->function & (TAG_FLOOR | TAG_REGION)) &&
        modules_at(caller->function & ADDRESS_BITS) == modules_at(function))
        return true;
    shield_raise();
    if (!modules_verify(function)) {
        announce();
        catch_up_unloads(lane);
    }
    shield_lower();
    return false;
}

void unload_register(const struct image *image)
{
    uintptr_t start, end;

    image_extent(image, &start, &end);
    const struct module *first = modules_at(start), *last = modules_at(end - 1);
    const struct module *module = modules_register(image);
    if ((first && first != module) || (last && last != module))
        announce();
}

bool unload_is_under_way(void)
{
    return under_way;
}

bool unload_has_met_loader(void)
{
    return load_relaxed(&has_met_loader);
}

void unload_forget(void)
{
    has_met_loader = false;
    under_way = under_way_here = 0;
    profile++;
}
