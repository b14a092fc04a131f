/* The program and the shared objects that are loaded now. None of this takes our lock. */
#ifndef KPRF_IMAGE_H
#define KPRF_IMAGE_H

#include <link.h>

#include "base/arch.h"

struct image {
    uintptr_t bias;
    const char *name; /* as the loader knows it; empty for the program */
    const Elf64_Phdr *headers;
    size_t header_count;
};

struct image image_of_program(void);
struct image image_from_loader(const struct dl_phdr_info *info);
bool image_is_program(const struct image *image);

/* Since glibc 2.35, this takes the loader's lock only if `thorough` and the quick search
 * fails, as it does for an object that is still being relocated. Before that version, it
 * does also for an object that has no module yet. */
bool image_find(uintptr_t address, bool thorough, struct image *image);
/* Before glibc 2.35, this finds only the program. */
bool image_find_without_lock(uintptr_t address, struct image *image);
/* Those two read the object, so it must be one that this thread is running or about to call.
 * This one is for any other. It takes the loader's lock only if it `may_lock`, and as
 * image_find() does. No dlclose may run meanwhile, but one may have been stopped half way, by a
 * fork or a tracer. */
bool image_find_idle(uintptr_t address, bool may_lock, struct image *image);
/* Does `work` under the loader's lock, so that no object is listed or unmapped meanwhile. That lock
 * comes before ours, and a forked child may have inherited it held. */
void image_hold_all(void (*work)(void *data), void *data);
/* Whether any object is there. Before glibc 2.35, this takes the loader's lock. */
bool image_is_loaded(uintptr_t address);

/* In the order of loading. Takes the loader's lock. */
bool image_runtime_precedes_libc(void);

/* How many objects the loader has unloaded so far. Takes the loader's lock. */
uint64_t image_count_unloaded(void);

const Elf64_Phdr *image_header(const struct image *image, uint32_t type);
/* The loadable segment that holds `address`, or NULL. */
const Elf64_Phdr *image_segment(const struct image *image, uintptr_t address);
void image_extent(const struct image *image, uintptr_t *start, uintptr_t *end);

/* Whether the bytes lie in one loaded segment that has this permission, such as PF_X. */
bool image_holds(uintptr_t address, size_t size, uint32_t permission);

/* The content of a note, or NULL. */
const void *image_note(const struct image *image, const char *owner, uint32_t type, size_t *size);

#endif
