#include "code/functions.h"

#include "base/config.h"
#include "base/heap.h"
#include "base/lock.h"
#include "base/map.h"
#include "code/exclude.h"
#include "code/modules.h"
#include "code/symbols.h"
#include "file/store.h"

struct declared {
    const char *name;
    uint32_t flags;
};

static struct map by_key, declared;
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

static kprf_ref find(uint64_t key, enum choice choice)
{
    return choice == CHOICE_EXCLUDED ? FUNCTION_EXCLUDED : (kprf_ref)map_get(&by_key, key);
}

static uint32_t flags_for(enum choice choice)
{
    return choice == CHOICE_PINNED ? KPRF_FUNCTION_PINNED : 0;
}

static kprf_ref function_named(const char *name, uint32_t flags)
{
    uint64_t key = map_text_key(name) ^ flags;

    lock_read();
    enum choice choice = exclude_choice_of(name);
    kprf_ref ref = find(key, choice);
    lock_release();
    if (ref)
        return ref;
    lock_write();
    if (!(ref = find(key, choice)))
        ref = add(key, (struct kprf_function){.flags = flags | flags_for(choice)}, name);
    lock_release();
    return ref;
}

static kprf_ref add_at(uintptr_t address, const struct image *image)
{
    lock_write();
    const struct module *module = image ? modules_register(image) : NULL;
    uint64_t key = modules_key(module, address);
    enum choice choice = exclude_choice_at(key);
    kprf_ref ref = find(key, choice);
    if (!ref)
        ref = add(key,
                  (struct kprf_function){.address = address,
                                         .module = module ? module->ref : 0,
                                         .flags = flags_for(choice)},
                  NULL);
    lock_release();
    return ref;
}

kprf_ref functions_at(uintptr_t address)
{
    struct image image;

    shield_raise();
    bool has_image = image_find(address, true, &image);
    lock_read();
    const struct declared *own = (const struct declared *)map_get(&declared, address);
    const struct module *module = has_image ? modules_find(&image) : NULL;
    uint64_t key = modules_key(module, address);
    kprf_ref ref = module ? find(key, exclude_choice_at(key)) : 0;
    lock_release();
    if (own)
        ref = function_named(own->name, own->flags);
    else if (!ref)
        ref = add_at(address, has_image ? &image : NULL);
    shield_lower();
    return ref;
}

kprf_ref functions_region(const char *name)
{
    lock_read();
    bool is_wait = functions_is_wait(map_text_key(name));
    lock_release();
    return function_named(name, is_wait ? KPRF_FUNCTION_WAIT : 0);
}

void functions_note_call(kprf_ref function)
{
    const struct kprf_function *record = store_at(function);
    const struct module *module = record->address ? modules_at(record->address) : NULL;

    if (module)
        exclude_note_call(module, record->address);
}

bool functions_declare(uintptr_t address, const char *name, uint32_t flags)
{
    struct declared *own = heap_alloc(sizeof *own);

    if (own)
        *own = (struct declared){name, flags};
    return own && map_put(&declared, address, (uintptr_t)own);
}

bool functions_is_wait(uintptr_t address)
{
    const struct declared *own = (const struct declared *)map_get(&declared, address);

    return own && own->flags & KPRF_FUNCTION_WAIT;
}

void functions_forget(void)
{
    by_key = (struct map){0};
    count = 0;
}
