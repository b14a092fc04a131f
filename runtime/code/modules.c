#include "code/modules.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/config.h"
#include "base/heap.h"
#include "base/lock.h"
#include "base/map.h"
#include "base/text.h"
#include "code/exclude.h"
#include "file/store.h"

static struct module *newest;
static uint64_t recorded_bytes;

struct module *modules_first(void)
{
    return load_acquire(&newest);
}

struct module *modules_at(uintptr_t address)
{
    struct module *module = modules_first();

    while (module && !(module->is_loaded && address >= module->start && address < module->end))
        module = module->next;
    return module;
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
    return signature;
}

static const char *find_path(const struct image *image)
{
    static char link[64], path[PATH_MAX];
    const Elf64_Phdr *first = image_header(image, PT_LOAD);
    const uintptr_t page = (uintptr_t)getpagesize(), start = image->bias + first->p_vaddr;
    ssize_t length;

    if (image->name[0] == '/')
        return image->name;
    /* The kernel knows what a relative name meant, whatever the directory is by now. */
    text_format(link, sizeof link, "/proc/self/map_files/%lx-%lx", start & -page,
                ROUND_UP(start + first->p_filesz, page));
    if ((length = readlink(link, path, sizeof path - 1)) <= 0 && image_is_program(image))
        length = readlink(ELF_FILE_OF_PROGRAM, path, sizeof path - 1);
    if (length > 0) {
        path[length] = '\0';
        return path;
    }
    const char *name = image->name[0] ? image->name : program_invocation_name;
    if (name[0] == '/' || !strchr(name, '/'))
        return name;
    text_format(path, sizeof path, "%s/%s", config.directory, name);
    return path;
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
                                 .build_id_size = (uint16_t)module->build_id_size};
    memcpy(record.build_id, module->build_id, module->build_id_size);
    void *stored = record.path ? store_add(KPRF_SECTION_MODULES, &record, sizeof record) : NULL;
    if (!stored)
        return;
    module->ref = store_ref(stored);
    for (size_t i = 0; i < image->header_count; i++) {
        const Elf64_Phdr *header = &image->headers[i];
        struct kprf_segment segment = {image->bias + header->p_vaddr, header->p_memsz,
                                       header->p_offset, module->ref, header->p_flags};
        if (header->p_type == PT_LOAD)
            store_add(KPRF_SECTION_SEGMENTS, &segment, sizeof segment);
    }
}

static void read_build_id(struct module *module, const struct image *image)
{
    size_t size;
    const void *id = image_note(image, "GNU", NT_GNU_BUILD_ID, &size);

    if (!id || size > KPRF_BUILD_ID_MAX)
        return;
    const Elf64_Phdr *segment = image_segment(image, (uintptr_t)id);
    memcpy(module->build_id, id, size);
    module->build_id_size = size;
    module->build_id_offset = (uintptr_t)id - image->bias - segment->p_vaddr + segment->p_offset;
}

static struct module *add_module(const struct image *image, uint64_t signature)
{
    struct module *module = heap_alloc(sizeof *module);

    if (!module || !(module->path = heap_copy(find_path(image))))
        return NULL;
    module->next = newest;
    module->number = newest ? newest->number + 1 : 1;
    module->bias = image->bias;
    module->signature = signature;
    module->is_program = image_is_program(image);
    image_extent(image, &module->start, &module->end);
    read_build_id(module, image);
    if (!module->build_id_size)
        stat(module->path, &module->file);
    add_records(module, image);
    exclude_scan(module);
    store_release(&newest, module);
    return module;
}

static void set_loaded(struct module *module, bool is_loaded)
{
    module->is_loaded = is_loaded;
    if (module->ref) {
        struct kprf_module *record = store_at(module->ref);
        record->flags &= (uint16_t)~KPRF_MODULE_UNLOADED;
        record->flags |= is_loaded ? 0 : KPRF_MODULE_UNLOADED;
    }
}

/* For a module that has no build-id. */
static bool file_is_unchanged(const struct module *module)
{
    struct stat now;

    return stat(module->path, &now) == 0 && now.st_ino == module->file.st_ino &&
           now.st_size == module->file.st_size &&
           memcmp(&now.st_mtim, &module->file.st_mtim, sizeof now.st_mtim) == 0;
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
    struct module *module = newest;

    while (module && !(module->signature == signature &&
                       (module->is_loaded || module->build_id_size || file_is_unchanged(module))))
        module = module->next;
    if (!module)
        module = add_module(image, signature);
    if (!module || module->is_loaded)
        return module;
    for (struct module *other = newest; other; other = other->next)
        if (other->is_loaded && other->start < module->end && module->start < other->end)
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
    return image_find(address, true, &image) && signature_of(&image) == module->signature;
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

static void register_at(uintptr_t address)
{
    struct image image;

    if (address && !modules_at(address) && image_find_without_lock(address, &image))
        modules_register(&image);
}

void modules_inherit(const struct module *parents)
{
    for (; parents; parents = parents->next)
        if (parents->is_loaded)
            register_at(parents->start);
}

void modules_find_addresses(void)
{
    struct store_walk samples = {.kind = KPRF_SECTION_SAMPLES};
    struct store_walk sites = {.kind = KPRF_SECTION_ALLOC_SITES};

    for (const struct kprf_sample *sample; (sample = store_next(&samples));)
        register_at(sample->module ? 0 : sample->address);
    for (const struct kprf_alloc_site *site; (site = store_next(&sites));)
        register_at(site->address);
}

void modules_mark_unloaded(void)
{
    for (struct module *module = modules_first(); module; module = module->next) {
        struct image image;
        if (module->is_loaded && !image_find(module->start, false, &image)) {
            lock_write();
            set_loaded(module, false);
            lock_release();
        }
    }
}

static bool open_if_same(const struct module *module, const char *path, struct elf_file *file)
{
    if (!elf_file_open(file, path))
        return false;
    const void *id = elf_file_range(file, module->build_id_offset, module->build_id_size);
    if (id && memcmp(id, module->build_id, module->build_id_size) == 0)
        return true;
    elf_file_close(file);
    return false;
}

bool modules_open_file(const struct module *module, struct elf_file *file)
{
    /* That link works even after the program's file was deleted or rebuilt. */
    if (module->is_program && open_if_same(module, ELF_FILE_OF_PROGRAM, file))
        return true;
    return (module->build_id_size || file_is_unchanged(module)) &&
           open_if_same(module, module->path, file);
}

void modules_forget(void)
{
    newest = NULL;
    recorded_bytes = 0;
}
