#include "code/modules.h"

#include <string.h>

#include "base/config.h"
#include "base/heap.h"
#include "base/lock.h"
#include "base/map.h"
#include "code/exclude.h"
#include "code/loaded.h"
#include "code/module_file.h"
#include "code/moved.h"
#include "file/store.h"

static struct module *newest;
static struct map by_signature, by_ref;
static uint64_t recorded_bytes;

struct module *modules_first(void)
{
    return load_acquire(&newest);
}

struct module *modules_at(uintptr_t address)
{
    struct module *module;

    address = moved_origin(address);
    if (loaded_find(address, address + 1, &module))
        return module;
    module = modules_first();
    while (module && !(module->is_loaded && address >= module->start && address < module->end))
        module = module->next;
    return module;
}

struct module *modules_of_ref(kprf_ref ref)
{
    return ref ? (struct module *)map_get(&by_ref, ref) : NULL;
}

uint64_t modules_key(const struct module *module, uintptr_t address)
{
    return module ? (uint64_t)module->number << 40 | (address - module->start)
                  : address | UINT64_C(1) << 62;
}

/* Tells apart images that were loaded, in turn, at one address. */
static uint64_t signature_of(const struct image *image)
{
    size_t size = 0;
    const uint8_t *id = image_note(image, "GNU", NT_GNU_BUILD_ID, &size);
    uint64_t signature = map_text_key(image->name) ^ image->bias;

    for (size_t i = 0; i < size; i++)
        signature = scatter(signature + id[i]);
    return signature | 1;
}

static void add_records(struct module *module, const struct image *image)
{
    uint64_t bytes = sizeof(struct kprf_module) + strlen(module->path) + 1;

    for (size_t i = 0; i < image->header_count; i++)
        bytes += image->headers[i].p_type == PT_LOAD ? sizeof(struct kprf_segment) : 0;
    if (recorded_bytes + bytes > config.limits[KPRF_LIMIT_MODSEGS]) {
        store_note_limit(KPRF_LIMIT_MODSEGS);
        return;
    }
    recorded_bytes += bytes;
    struct kprf_module record = {.bias = module->bias,
                                 .start = module->start,
                                 .end = module->end,
                                 .path = store_string(module->path),
                                 .flags = module->is_program ? KPRF_MODULE_MAIN : 0,
                                 .build_id_size = (uint16_t)module->build_id_size,
                                 .file_size = (uint64_t)module->file.st_size,
                                 .file_time =
                                     (uint64_t)module->file.st_mtim.tv_sec * NS_PER_SECOND +
                                     (uint64_t)module->file.st_mtim.tv_nsec};
    memcpy(record.build_id, module->build_id, module->build_id_size);
    void *stored = record.path ? store_add(KPRF_SECTION_MODULES, &record, sizeof record) : NULL;
    if (!stored)
        return;
    module->ref = store_ref(stored);
    map_put(&by_ref, module->ref, (uintptr_t)module);
    for (size_t i = 0; i < image->header_count; i++) {
        const Elf64_Phdr *header = &image->headers[i];
        struct kprf_segment segment = {image->bias + header->p_vaddr, header->p_memsz,
                                       header->p_offset, module->ref, header->p_flags};
        if (header->p_type == PT_LOAD)
            store_add(KPRF_SECTION_SEGMENTS, &segment, sizeof segment);
    }
}

static struct module *add_module(const struct image *image, uint64_t signature)
{
    struct module *module = heap_alloc(sizeof *module);

    if (!module)
        return NULL;
    module->next = newest;
    module->number = newest ? newest->number + 1 : 1;
    module->bias = image->bias;
    module->signature = signature;
    module->is_program = image_is_program(image);
    image_extent(image, &module->start, &module->end);
    if (!module_file_identify(module, image) ||
        !map_put(&by_signature, signature, (uintptr_t)module)) {
        heap_free(module, sizeof *module);
        return NULL;
    }
    add_records(module, image);
    exclude_scan(module);
    store_release(&newest, module);
    return module;
}

static void set_loaded(struct module *module, bool is_loaded)
{
    if (module->is_loaded == is_loaded || (is_loaded && !loaded_add(module)))
        return;
    if (!is_loaded)
        loaded_remove(module);
    module->is_loaded = is_loaded;
    module->was_unloaded |= !is_loaded;
    if (module->ref) {
        struct kprf_module *record = store_at(module->ref);
        record->flags &= (uint16_t)~KPRF_MODULE_UNLOADED;
        record->flags |= is_loaded ? 0 : KPRF_MODULE_UNLOADED;
    }
}

struct module *modules_find(const struct image *image)
{
    const Elf64_Phdr *first = image_header(image, PT_LOAD);
    struct module *module = first ? modules_at(image->bias + first->p_vaddr) : NULL;

    return module && module->signature == signature_of(image) ? module : NULL;
}

struct module *modules_register(const struct image *image)
{
    uint64_t signature = signature_of(image);
    struct module *module = (struct module *)map_get(&by_signature, signature), *other;

    if (!module ||
        !(module->is_loaded || module->build_id_size || module_file_is_unchanged(module)))
        module = add_module(image, signature);
    if (!module || module->is_loaded)
        return module;
    module->image = *image;
    while (loaded_find(module->start, module->end, &other) && other)
        set_loaded(other, false);
    set_loaded(module, true);
    return module;
}

bool modules_verify(uintptr_t address)
{
    const struct module *module = modules_at(address);
    struct image image;

    if (!module || module->is_program)
        return true;
    return image_find(moved_origin(address), true, &image) &&
           signature_of(&image) == module->signature;
}

bool modules_image(const struct module *module, struct image *image)
{
    return image_find_idle(module->start, false, image) && signature_of(image) == module->signature;
}

static int register_object(struct dl_phdr_info *info, size_t size, void *data)
{
    struct image image = image_from_loader(info);

    (void)size;
    (void)data;
    lock_write();
    modules_register(&image);
    lock_release();
    return 0;
}

void modules_list_all(void)
{
    shield_raise();
    dl_iterate_phdr(register_object, NULL);
    shield_lower();
}

struct module *modules_register_at(uintptr_t address)
{
    struct module *module = modules_at(address);
    struct image image;

    if (!module && address && image_find_idle(address, false, &image))
        return modules_register(&image);
    return module;
}

void modules_inherit(const struct module *parents)
{
    for (; parents; parents = parents->next)
        if (parents->is_loaded)
            modules_register_at(parents->start);
}

bool modules_notice_unloaded(struct module *module)
{
    if (!module->is_loaded || module->is_program || image_is_loaded(module->start))
        return false;
    lock_write();
    set_loaded(module, false);
    lock_release();
    return true;
}

void modules_forget(void)
{
    newest = NULL;
    by_signature = by_ref = (struct map){0};
    recorded_bytes = 0;
    loaded_forget();
}
