/* The profile's records of the program and its shared objects. */
#ifndef KPRF_MODULES_H
#define KPRF_MODULES_H

#include <sys/stat.h>

#include "code/elf_file.h"
#include "code/image.h"

/* Lives as long as the process. Only `is_loaded`, `was_unloaded`, `image` and the holding of its
 * file change once it is listed. */
struct module {
    struct module *next;
    uintptr_t bias, start, end;
    kprf_ref ref; /* 0 if the profile had no room for it */
    uint32_t number;
    bool is_loaded, was_unloaded, is_program;
    struct image image; /* while it is loaded */
    uint64_t signature;
    const char *path;
    struct stat file;
    uint64_t build_id_offset;
    uint8_t build_id[KPRF_BUILD_ID_MAX];
    size_t build_id_size, first_segment_size;
    struct elf_file held; /* see module_file.h */
    uint32_t holds;
    bool is_held_for_good;
};

/* Signal handlers may call these two. */
struct module *modules_first(void);
struct module *modules_at(uintptr_t address);

/* The module of a record, and that of an image if it is on record as loaded. These need the
 * read lock. */
struct module *modules_of_ref(kprf_ref ref);
struct module *modules_find(const struct image *image);
/* Finds or adds an image's module. Needs the write lock. NULL for want of memory. */
struct module *modules_register(const struct image *image);

/* Whether `address` is still in the module that we have on record for it. */
bool modules_verify(uintptr_t address);

/* The module's image, if it is still loaded and can be found without the loader's lock. */
bool modules_image(const struct module *module, struct image *image);

/* These two may take the loader's lock, which comes before ours. The second returns true if the
 * module was on record as loaded and has gone. */
void modules_list_all(void);
bool modules_notice_unloaded(struct module *module);

/* These two register the modules that a parent had, and the one that holds an address. They need
 * the write lock. */
void modules_inherit(const struct module *parents);
struct module *modules_register_at(uintptr_t address);

/* Fails if the file is gone or is no longer the one that was loaded. Needs the shield. One that
 * is opened under the lock must be closed under it. */
bool modules_open_file(const struct module *module, struct elf_file *file);

/* A key for an address that stays right when another module takes the place. */
uint64_t modules_key(const struct module *module, uintptr_t address);

/* In a forked child. */
void modules_forget(void);

#endif
