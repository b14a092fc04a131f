/* Brings to libkprf-alloc.so the calls that would pass it by, by rewriting modules' slots: those
 * of a plugin that was opened with RTLD_DEEPBIND, and those of an allocator's own functions, such
 * as jemalloc's operator new, and those of mmap. To export such names instead would change how
 * programs link. */
#ifndef KPRF_HEAP_SLOTS_H
#define KPRF_HEAP_SLOTS_H

#include "code/binding.h"

/* libkprf-alloc.so exports two arrays of these, each of which ends with a row that has no name. */
#define MAPPING_SLOTS_TABLE kprf_mapping_functions_1
#define HEAP_SLOTS_TABLE kprf_allocator_functions_1
struct allocator_function {
    const char *name;
    void (*wrapper)(void);
    uintptr_t *real; /* set before any call reaches the wrapper */
};

/* Whether libkprf-alloc.so is loaded. Takes the loader's lock. */
bool heap_slots_are_wanted(void);

/* For the modules from `first_new` on. Needs the write lock. */
void heap_slots_rebind(const struct scope *scope, size_t first_new);

#endif
