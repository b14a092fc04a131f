/* A loaded module's dynamic section: the slots through which it reaches functions, and the
 * functions that it offers. The module must be relocated, and must stay loaded meanwhile. */
#ifndef KPRF_LINKAGE_H
#define KPRF_LINKAGE_H

#include "code/image.h"

struct linkage {
    struct image image;
    uintptr_t start, end;
    const Elf64_Dyn *dynamic;
    const Elf64_Sym *symbols;
    const char *strings, *own_name;
    const Elf64_Versym *versions;
    const Elf64_Verneed *needed_versions;
    const Elf64_Verdef *defined_versions;
    const uint32_t *gnu_hash, *hash;
    const Elf64_Rela *relocations, *call_relocations;
    size_t relocation_count, call_relocation_count;
};

enum slot_use {
    SLOT_CALL,    /* only the PLT reads it */
    SLOT_ADDRESS, /* code may call through it, or take it as the function's address */
    SLOT_DATA,    /* a variable that starts as the function's address */
};

struct slot {
    uintptr_t *place;
    const char *name;
    uint32_t symbol;
    enum slot_use use;
    bool is_import; /* the module does not define the function itself */
    size_t next;
};

/* False if it has no dynamic symbols. */
bool linkage_read(struct linkage *linkage, struct image image);

INLINE bool linkage_holds(const struct linkage *linkage, uintptr_t address)
{
    return address >= linkage->start && address < linkage->end;
}

/* for (struct slot slot = {0}; linkage_next_slot(linkage, &slot);) */
bool linkage_next_slot(const struct linkage *linkage, struct slot *slot);

/* The version that an import asks for, or NULL. */
const char *linkage_version_asked(const struct linkage *linkage, const struct slot *slot);

/* Whether an import was linked against glibc, whose functions are then known to us. */
bool linkage_asks_libc(const struct linkage *linkage, const struct slot *slot);

/* Whether it names `other` as a library that it needs. */
bool linkage_needs(const struct linkage *linkage, const struct linkage *other);

/* Replaces a word of the module's data, even one that the loader has made read-only. A word that
 * no longer holds `old` is left alone. False if the system refuses. Needs the write lock. */
bool linkage_write(const struct linkage *linkage, uintptr_t *place, uintptr_t old, uintptr_t value);

/* Takes back each word that an attached runtime has pointed at itself. Needs the write lock, and no
 * module may be unloaded meanwhile. */
void linkage_restore_all(void);

#endif
