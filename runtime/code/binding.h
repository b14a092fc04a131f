/* Finds the function that the loader would bind an import to. dlsym cannot tell: it chooses among
 * versions by other rules, may call malloc, and changes what dlerror() returns. */
#ifndef KPRF_BINDING_H
#define KPRF_BINDING_H

#include "code/linkage.h"

/* The modules in the order of loading. */
struct scope {
    struct linkage *modules;
    size_t count;
    size_t first_late;     /* those from here on came by dlopen */
    bool has_deep_binding; /* some late one may prefer its own libraries */
};

/* A module's definition of a name. `version` may be NULL. Returns NULL if it has none. */
const Elf64_Sym *binding_find(const struct linkage *module, const char *name, const char *version);

/* Where a function of the module is, or 0. */
uintptr_t binding_function(const struct linkage *module, const char *name, const char *version);

/* The function that an import stands for. 0 if there is none, or if that depends on how libraries
 * were opened. */
uintptr_t binding_resolve(const struct scope *scope, const struct linkage *importer,
                          const struct slot *slot);

/* Whether a function with one of libc's names is libc's, or stands in for it. A program's own
 * `send`, with other arguments, also serves a library that was linked against libc's. */
bool binding_is_like_libc(const struct scope *scope, uintptr_t function);

/* NULL if none holds the address. */
const struct linkage *binding_module_at(const struct scope *scope, uintptr_t address);

#endif
