#include "features/allocations/libraries.h"

#include <string.h>

enum { MOST_LIBRARIES = 16 };

static struct library libraries[MOST_LIBRARIES];
static size_t library_count;

/* By its soname, as a plugin with a static C++ library exports the same symbols. */
static bool is_cxx_library(const struct linkage *module)
{
    static const char *const sonames[] = {"libstdc++.so.6", "libc++.so.1", "libc++abi.so.1"};

    for (size_t i = 0; module->own_name && i < COUNT_OF(sonames); i++)
        if (strcmp(module->own_name, sonames[i]) == 0)
            return true;
    return false;
}

static enum library_role role_of(const struct linkage *module, bool is_late)
{
    if (is_cxx_library(module))
        return LIBRARY_CXX;
    if (binding_find(module, "__tls_get_addr", NULL) && binding_find(module, "_r_debug", NULL))
        return LIBRARY_LOADER;
    /* A plugin's own malloc serves only the plugin. */
    return !is_late && binding_find(module, "malloc", NULL) ? LIBRARY_C : LIBRARY_NONE;
}

void libraries_list(const struct scope *scope, size_t first_new)
{
    for (size_t i = MAX(first_new, 1); i < scope->count && library_count < MOST_LIBRARIES; i++) {
        const struct linkage *module = &scope->modules[i];
        enum library_role role = role_of(module, i >= scope->first_late);
        if (role && !libraries_role_at(module->start)) {
            libraries[library_count] =
                (struct library){role, module->start, module->end, module->image};
            store_release(&library_count, library_count + 1);
        }
    }
}

const struct library *libraries_item(size_t index)
{
    return index < load_acquire(&library_count) ? &libraries[index] : NULL;
}

enum library_role libraries_role_at(uintptr_t address)
{
    const struct library *library;

    for (size_t i = 0; (library = libraries_item(i)); i++)
        if (address >= library->start && address < library->end)
            return library->role;
    return LIBRARY_NONE;
}
