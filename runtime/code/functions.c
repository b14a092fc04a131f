#include "code/functions.h"

#include "base/config.h"
#include "base/lock.h"
#include "base/map.h"
#include "code/exclude.h"
#include "code/modules.h"
#include "code/symbols.h"
#include "file/store.h"

static struct map by_key;
static uint64_t count;

static kprf_ref add(uint64_t key, struct kprf_function function, const char *name)
{
    if (count >= config.limits[KPRF_LIMIT_FUNCTIONS]) {
        store_note_limit(KPRF_LIMIT_FUNCTIONS);
        return FUNCTION_DROPPED;
    }
    if (name && !(function.name = store_string(name)))
        return FUNCTION_DROPPED;
    void *record = store_add(KPRF_SECTION_FUNCTIONS, &function, sizeof function);
    if (!record)
        return FUNCTION_DROPPED;
    count++;
    map_put(&by_key, key, store_ref(record));
    /* It ran after the exit handlers, so nothing else will name it. */
    if (store_process->state == KPRF_STATE_FINISHED)
        symbols_store();
    return store_ref(record);
}

kprf_ref functions_at(uintptr_t address)
{
    struct image image;

    shield_raise();
    bool has_image = image_find(address, true, &image);
    lock_write();
    const struct module *module = has_image ? modules_register(&image) : NULL;
    uint64_t key = modules_key(module, address);
    kprf_ref ref = exclude_has(key) ? FUNCTION_EXCLUDED : (kprf_ref)map_get(&by_key, key);
    if (!ref)
        ref = add(key, (struct kprf_function){address, module ? module->ref : 0, 0}, NULL);
    lock_release();
    shield_lower();
    return ref;
}

kprf_ref functions_region(const char *name)
{
    uint64_t key = map_text_key(name);

    lock_write();
    kprf_ref ref = exclude_matches(name) ? FUNCTION_EXCLUDED : (kprf_ref)map_get(&by_key, key);
    if (!ref)
        ref = add(key, (struct kprf_function){0}, name);
    lock_release();
    return ref;
}

void functions_forget(void)
{
    by_key = (struct map){0};
    count = 0;
}
