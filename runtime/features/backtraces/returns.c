#include "features/backtraces/returns.h"

#include "base/lock.h"
#include "base/map.h"
#include "code/modules.h"
#include "file/mapping.h"
#include "file/store.h"
#include "kprf_format/samples.h"

/* A stack that is too deep has no fixed end to share records from, so little of it is kept. */
#define KEPT_OF_DEEP_STACK 16
#define SHARE_OF_CAP 64

static struct map records;

/* Goes inwards through the calls that are on record, adding the others if it `may_add`. */
static kprf_ref follow(const struct returns *returns, bool may_add)
{
    const struct module *module = NULL;
    kprf_ref caller = 0;

    for (uint32_t i = returns->count < RETURNS_MOST ? returns->count : KEPT_OF_DEEP_STACK; i--;) {
        uintptr_t address = returns->calls[i];
        if (!module || address < module->start || address >= module->end)
            module = modules_at(address);
        const struct kprf_return call = {address, caller, module ? module->ref : 0};
        uint64_t key = scatter(scatter(caller) ^ modules_key(module, address));
        key = (key ^ key >> 32) | 1;
        if ((caller = (kprf_ref)map_get(&records, key)))
            continue;
        const void *stored = may_add ? store_add(KPRF_SECTION_RETURNS, &call, sizeof call) : NULL;
        if (!stored || !map_put(&records, key, caller = store_ref(stored)))
            return 0;
    }
    return caller;
}

kprf_ref returns_store(const struct returns *returns)
{
    if (!returns->count)
        return 0;
    lock_read();
    kprf_ref innermost = follow(returns, false);
    bool has_room =
        (records.count + returns->count) * sizeof(struct kprf_return) < mapping.cap / SHARE_OF_CAP;
    lock_release();
    if (innermost || !has_room)
        return innermost;
    lock_write();
    innermost = follow(returns, true);
    lock_release();
    return innermost;
}

void returns_forget(void)
{
    records = (struct map){0};
}
