/* libkprf-alloc.so stands in front of the malloc family. With libc's allocator, reallocarray,
 * strdup and operator new all end here too. */
#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>

#include "base/attached.h"
#include "code/real.h"
#include "features/allocations/malloc_picker.h"

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

static void resolve_and_free(void *block);

/* libc's, or another allocator's. dlsym may allocate, so libc's serve until it is done. */
LASTING static struct {
    void *(*malloc)(size_t size);
    void *(*calloc)(size_t count, size_t size);
    void *(*realloc)(void *block, size_t size);
    void (*free)(void *block);
    void *(*aligned_alloc)(size_t alignment, size_t size);
    void *(*memalign)(size_t alignment, size_t size);
    int (*posix_memalign)(void **block, size_t alignment, size_t size);
    void *(*valloc)(size_t size);
    void *(*pvalloc)(size_t size);
} next = {__libc_malloc, __libc_calloc, __libc_realloc, .free = resolve_and_free};

#define RESOLVE(name) (next.name = (__typeof__(next.name))next_named(#name))

static void *next_named(const char *name)
{
    return attached.is_late ? real_next(name) : dlsym(RTLD_NEXT, name);
}

static void resolve(void)
{
    LASTING static bool has_begun;

    if (has_begun)
        return;
    has_begun = true;
    next.free = __libc_free;
    RESOLVE(aligned_alloc);
    RESOLVE(memalign);
    RESOLVE(posix_memalign);
    RESOLVE(valloc);
    RESOLVE(pvalloc);
    RESOLVE(realloc);
    RESOLVE(calloc);
    RESOLVE(malloc);
    RESOLVE(free);
}

/* Threads that are running already must not find it half done. */
__attribute__((constructor)) static void resolve_if_late(void)
{
    if (attached.is_late)
        resolve();
}

static void resolve_and_free(void *block)
{
    resolve();
    next.free(block);
}

#define ALLOCATE(size, call)      \
    (picker_passes(size) ? (call) \
                         : (resolve(), picker_record(call, size, CALLER_PC(), CALLER_SP())))

static NOINLINE void *malloc_slowly(size_t size, uintptr_t caller)
{
    resolve();
    return picker_record(next.malloc(size), size, caller, CALLER_SP());
}

EXPORT void *malloc(size_t size)
{
    return picker_passes(size) ? next.malloc(size) : malloc_slowly(size, CALLER_PC());
}

static NOINLINE void free_slowly(void *block)
{
    picker_release(block);
    next.free(block);
}

EXPORT void free(void *block)
{
    if (picker_may_know(block))
        free_slowly(block);
    else
        next.free(block);
}

EXPORT void *calloc(size_t count, size_t size)
{
    return ALLOCATE(count * size, next.calloc(count, size));
}

EXPORT void *realloc(void *block, size_t size)
{
    uint64_t receipt = picker_may_know(block) ? picker_release(block) : 0;
    void *moved = ALLOCATE(size, next.realloc(block, size));

    if (!moved && size)
        picker_restore(block, receipt);
    return moved;
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    return ALLOCATE(size, next.aligned_alloc(alignment, size));
}

EXPORT void *memalign(size_t alignment, size_t size)
{
    return ALLOCATE(size, next.memalign(alignment, size));
}

EXPORT void *valloc(size_t size)
{
    return ALLOCATE(size, next.valloc(size));
}

EXPORT void *pvalloc(size_t size)
{
    return ALLOCATE(size, next.pvalloc(size));
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
    if (picker_passes(size))
        return next.posix_memalign(block, alignment, size);
    resolve();
    int error = next.posix_memalign(block, alignment, size);
    if (!error)
        picker_record(*block, size, CALLER_PC(), CALLER_SP());
    return error;
}
