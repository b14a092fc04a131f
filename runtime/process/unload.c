#include "process/unload.h"

#include "base/lock.h"
#include "code/cfi.h"
#include "code/modules.h"
#include "code/real.h"
#include "code/symbols.h"
#include "threads/catch_up.h"

static uint64_t under_way;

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
void unload_begin(void)
{
    lock_write();
    under_way++;
    modules_find_addresses();
    symbols_store();
    announce();
    lock_release();
}

void unload_end(void)
{
    shield_raise();
    modules_mark_unloaded();
    lock_write();
    under_way -= under_way > 0;
    symbols_store();
    announce();
    lock_release();
    shield_lower();
}

static bool is_in_library(uintptr_t address)
{
    const struct module *module = modules_at(address);

    return !module || !module->is_program;
}

/* While a dlclose is under way, or if none reaches our wrapper, a call into a library from
 * outside checks each time that the library is still the same. */
bool unload_check(struct lane *lane, uintptr_t function)
{
    if ((!load_relaxed(&under_way) && real.sees_dlclose) || !is_in_library(function))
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

void unload_forget(void)
{
    under_way = 0;
}
