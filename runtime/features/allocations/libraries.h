/* The libraries that allocate on their callers' behalf: libc, the C++ library, the loader and any
 * allocator. An allocation belongs to the code that called them, and what they keep for themselves
 * is no leak. */
#ifndef KPRF_LIBRARIES_H
#define KPRF_LIBRARIES_H

#include "code/binding.h"

enum library_role { LIBRARY_NONE, LIBRARY_C, LIBRARY_CXX, LIBRARY_LOADER };

struct library {
    enum library_role role;
    uintptr_t start, end;
    struct image image;
};

/* For the modules from `first_new` on. Needs the write lock. */
void libraries_list(const struct scope *scope, size_t first_new);

/* These need no lock, and signal handlers may call them. The first gives NULL past the last. */
const struct library *libraries_item(size_t index);
enum library_role libraries_role_at(uintptr_t address);

#endif
