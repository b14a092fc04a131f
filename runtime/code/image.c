#include "code/image.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/lock.h"
#include "base/probe.h"
#include "code/modules.h"
#include "code/moved.h"
#include "code/real.h"

const Elf64_Phdr *image_header(const struct image *image, uint32_t type)
{
    for (size_t i = 0; i < image->header_count; i++)
        if (image->headers[i].p_type == type)
            return &image->headers[i];
    return NULL;
}

const Elf64_Phdr *image_segment(const struct image *image, uintptr_t address)
{
    for (size_t i = 0; i < image->header_count; i++) {
        const Elf64_Phdr *header = &image->headers[i];
        if (header->p_type == PT_LOAD && address - image->bias - header->p_vaddr < header->p_memsz)
            return header;
    }
    return NULL;
}

void image_extent(const struct image *image, uintptr_t *start, uintptr_t *end)
{
    *start = UINTPTR_MAX;
    *end = 0;
    for (size_t i = 0; i < image->header_count; i++) {
        const Elf64_Phdr *header = &image->headers[i];
        if (header->p_type == PT_LOAD) {
            *start = MIN(*start, image->bias + header->p_vaddr);
            *end = MAX(*end, image->bias + header->p_vaddr + header->p_memsz);
        }
    }
}

struct image image_of_program(void)
{
    struct image image = {0, "", (const Elf64_Phdr *)getauxval(AT_PHDR), getauxval(AT_PHNUM)};
    const Elf64_Phdr *self = image_header(&image, PT_PHDR), *first = image_header(&image, PT_LOAD);

    /* A static program has no PT_PHDR; its headers lie in its first page. */
    if (self)
        image.bias = (uintptr_t)image.headers - self->p_vaddr;
    else if (first)
        image.bias = ((uintptr_t)image.headers & -SMALLEST_PAGE) - first->p_vaddr;
    return image;
}

struct image image_from_loader(const struct dl_phdr_info *info)
{
    return (struct image){info->dlpi_addr, info->dlpi_name, info->dlpi_phdr, info->dlpi_phnum};
}

bool image_is_program(const struct image *image)
{
    return (uintptr_t)image->headers == getauxval(AT_PHDR);
}

struct search {
    uintptr_t address;
    struct image *found;
};

static int match_object(struct dl_phdr_info *info, size_t size, void *data)
{
    const struct search *search = data;

    (void)size;
    *search->found = image_from_loader(info);
    return image_segment(search->found, search->address) != NULL;
}

#ifdef DLFO_STRUCT_HAS_EH_DBASE
#pragma weak _dl_find_object
#define HAS_QUICK_SEARCH (_dl_find_object != NULL)

static bool has_library(uintptr_t address)
{
    return _dl_find_object((void *)address, &(struct dl_find_object){0}) == 0;
}

static bool find_library(uintptr_t address, struct image *image)
{
    struct dl_find_object object;

    if (!HAS_QUICK_SEARCH || _dl_find_object((void *)address, &object) != 0)
        return false;
    const Elf64_Ehdr *elf = object.dlfo_map_start;
    *image = (struct image){object.dlfo_link_map->l_addr, object.dlfo_link_map->l_name,
                            (const Elf64_Phdr *)((const char *)elf + elf->e_phoff), elf->e_phnum};
    return __builtin_memcmp(elf->e_ident, ELFMAG, SELFMAG) == 0 &&
           elf->e_phoff + elf->e_phnum * sizeof(Elf64_Phdr) <= SMALLEST_PAGE;
}
#else
#define HAS_QUICK_SEARCH false
#define has_library(address) false
#define find_library(address, image) false
#endif

bool image_find_without_lock(uintptr_t address, struct image *image)
{
    *image = image_of_program();
    return image_segment(image, address) || find_library(address, image);
}

static bool ask_loader(uintptr_t address, struct image *image)
{
    return dl_iterate_phdr(match_object, &(struct search){address, image}) != 0;
}

/* The records are right only if every dlclose reaches us. */
static bool find_on_record(uintptr_t address, struct image *image)
{
    const struct module *module = real.sees_dlclose ? modules_at(address) : NULL;

    if (module)
        *image = module->image;
    return module != NULL;
}

bool image_find(uintptr_t address, bool thorough, struct image *image)
{
    if (image_find_without_lock(address, image))
        return true;
    if (thorough)
        return ask_loader(address, image);
    return !HAS_QUICK_SEARCH && (find_on_record(address, image) || ask_loader(address, image));
}

bool image_is_loaded(uintptr_t address)
{
    struct image image;

    return HAS_QUICK_SEARCH ? has_library(address) : ask_loader(address, &image);
}

/* dlclose unmaps a library before it tells the quick search. */
bool image_find_idle(uintptr_t address, bool may_lock, struct image *image)
{
    *image = image_of_program();
    if (image_segment(image, address))
        return true;
    return probe_word(address) != PROBE_UNREADABLE &&
           (may_lock ? image_find(address, false, image) : find_library(address, image));
}

struct held_work {
    void (*work)(void *data);
    void *data;
};

static int work_once(struct dl_phdr_info *info, size_t size, void *data)
{
    const struct held_work *held = data;

    (void)info, (void)size;
    held->work(held->data);
    return 1;
}

void image_hold_all(void (*work)(void *data), void *data)
{
    shield_raise();
    dl_iterate_phdr(work_once, &(struct held_work){work, data});
    shield_lower();
}

bool image_holds(uintptr_t address, size_t size, uint32_t permission)
{
    if (moved_holds(address, size))
        return !(permission & PF_W);
    struct image image;
    const Elf64_Phdr *segment =
        image_find(address, false, &image) ? image_segment(&image, address) : NULL;

    return segment && (segment->p_flags & permission) &&
           image_segment(&image, address + size - 1) == segment;
}

const void *image_note(const struct image *image, const char *owner, uint32_t type, size_t *size)
{
    for (size_t i = 0; i < image->header_count; i++) {
        const Elf64_Phdr *header = &image->headers[i];
        const char *notes = (const char *)(image->bias + header->p_vaddr);
        size_t unit = header->p_align == 8 ? 8 : 4;
        if (header->p_type != PT_NOTE || !image_segment(image, (uintptr_t)notes))
            continue;
        for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= header->p_memsz;) {
            const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + at);
            size_t content = ROUND_UP(at + sizeof *note + note->n_namesz, unit);
            at = ROUND_UP(content + note->n_descsz, unit);
            if (at <= header->p_memsz && note->n_type == type && note->n_namesz > strlen(owner) &&
                memcmp(note + 1, owner, strlen(owner) + 1) == 0) {
                *size = note->n_descsz;
                return notes + content;
            }
        }
    }
    return NULL;
}

enum { FOUND_RUNTIME = 1, FOUND_LIBC };

static int match_runtime_or_libc(struct dl_phdr_info *info, size_t size, void *unused)
{
    const struct image image = image_from_loader(info);

    (void)size;
    (void)unused;
    if (image_segment(&image, (uintptr_t)runtime_text_start))
        return FOUND_RUNTIME;
    return strstr(image.name, "/libc.so.") ? FOUND_LIBC : 0;
}

bool image_runtime_precedes_libc(void)
{
    return dl_iterate_phdr(match_runtime_or_libc, NULL) != FOUND_LIBC;
}

static int read_unloaded(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)size;
    *(uint64_t *)count = info->dlpi_subs;
    return 1;
}

uint64_t image_count_unloaded(void)
{
    uint64_t count = 0;

    dl_iterate_phdr(read_unloaded, &count);
    return count;
}
