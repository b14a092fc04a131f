/* Duktape seeds its sort's pivots and its hashes from the time and its heap's address, so no two
 * runs make the same calls. Link this with --wrap=gettimeofday,--wrap=duk_create_heap, and they do.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "duktape.h"

#define HEAP_RECORD ((void *)0x200000000)

static void *allocate(void *unused, size_t size)
{
    static int count;

    (void)unused;
    return count++ ? malloc(size)
                   : mmap(HEAP_RECORD, size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
}

static void *reallocate(void *unused, void *block, size_t size)
{
    (void)unused;
    return realloc(block, size);
}

static void release(void *unused, void *block)
{
    (void)unused;
    if (block != HEAP_RECORD)
        free(block);
}

duk_context *__real_duk_create_heap(duk_alloc_function, duk_realloc_function, duk_free_function,
                                    void *, duk_fatal_function);

duk_context *__wrap_duk_create_heap(void)
{
    return __real_duk_create_heap(allocate, reallocate, release, NULL, NULL);
}

int __wrap_gettimeofday(struct timeval *time, void *zone)
{
    (void)zone;
    *time = (struct timeval){0};
    return 0;
}
