/* libkprf-alloc.so: stands in front of the malloc family, and picks the blocks to record.
 * reallocarray, strdup and operator new all end here.
 *
 * Blocks of the interval or more are recorded as they are. For the rest, each thread lays its
 * bytes end to end and picks one at random from every interval. A block that holds a picked
 * byte stands for a whole interval, so every byte has the same chance and sums are unbiased. */
#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>
#include <time.h>

#include "entry/primary.h"
#include "features/allocs.h"

#define FILTER_SIZE ((size_t)1 << 18)

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

static void resolve_and_free(void *block);

/* libc's, or another allocator's. dlsym may allocate, so libc's serve until it is done. */
static struct {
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

static THREAD_LOCAL struct {
    uint64_t to_pick;  /* bytes before the next picked one */
    uint64_t interval; /* 0 until the runtime has started */
    uint64_t after_pick, random;
} stream;

/* How many recorded blocks have each hash, so that most frees need look no further. A count
 * that reaches the top stays there. */
static uint8_t filter[FILTER_SIZE];

#define RESOLVE(name) (next.name = (__typeof__(next.name))dlsym(RTLD_NEXT, #name))

static void resolve(void)
{
    static bool has_begun;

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

static void resolve_and_free(void *block)
{
    resolve();
    next.free(block);
}

INLINE uint8_t *filter_of(const void *block)
{
    return &filter[(uintptr_t)block / 16 % FILTER_SIZE];
}

static void count_in_filter(const void *block, int change)
{
    uint8_t count = load_relaxed(filter_of(block));

    while (count != UINT8_MAX &&
           !__atomic_compare_exchange_n(filter_of(block), &count, (uint8_t)(count + change), true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

/* True for nearly every block: it is not to be recorded. */
INLINE bool passes(size_t size)
{
    if (unlikely(size >= stream.to_pick || size >= stream.interval))
        return false;
    stream.to_pick -= size;
    return true;
}

static void pick_in_next_interval(void)
{
    uint64_t place = next_random(&stream.random) % stream.interval;

    stream.to_pick += stream.after_pick + place;
    stream.after_pick = stream.interval - place;
}

static bool start_stream(void)
{
    struct timespec now;

    stream.interval = primary_runtime()->heap_interval();
    clock_gettime(CLOCK_MONOTONIC, &now);
    stream.random = scatter((uintptr_t)&stream + (uint64_t)now.tv_nsec) | 1;
    if (stream.interval == UINT64_MAX)
        stream.to_pick = UINT64_MAX;
    else if (stream.interval > 1)
        pick_in_next_interval();
    return stream.interval && stream.interval != UINT64_MAX;
}

static NOINLINE void *record(void *block, size_t size, uintptr_t caller, uintptr_t caller_sp)
{
    struct allocation allocation = {block, size, size, caller, caller_sp};

    if (!block || (!stream.interval && !start_stream()))
        return block;
    if (size < stream.interval && stream.interval > 1) {
        for (allocation.bytes = 0; stream.to_pick < size; pick_in_next_interval())
            allocation.bytes += stream.interval;
        stream.to_pick -= size;
        if (!allocation.bytes)
            return block;
    }
    if (primary_runtime()->heap_record(&allocation))
        count_in_filter(block, 1);
    return block;
}

/* Before the block goes back, as another thread may get its address at once. */
static NOINLINE uint64_t release(const void *block)
{
    uint64_t receipt = primary_runtime()->heap_release(block);

    if (receipt)
        count_in_filter(block, -1);
    return receipt;
}

#define ALLOCATE(size, call) \
    (passes(size) ? (call) : (resolve(), record(call, size, CALLER_PC(), CALLER_SP())))

static NOINLINE void *malloc_slowly(size_t size, uintptr_t caller)
{
    resolve();
    return record(next.malloc(size), size, caller, CALLER_SP());
}

EXPORT void *malloc(size_t size)
{
    return passes(size) ? next.malloc(size) : malloc_slowly(size, CALLER_PC());
}

static NOINLINE void free_slowly(void *block)
{
    release(block);
    next.free(block);
}

EXPORT void free(void *block)
{
    if (unlikely(load_relaxed(filter_of(block))))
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
    uint64_t receipt = load_relaxed(filter_of(block)) ? release(block) : 0;
    void *moved = ALLOCATE(size, next.realloc(block, size));

    if (!moved && size && receipt) {
        primary_runtime()->heap_restore(block, receipt);
        count_in_filter(block, 1);
    }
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
    if (passes(size))
        return next.posix_memalign(block, alignment, size);
    resolve();
    int error = next.posix_memalign(block, alignment, size);
    if (!error)
        record(*block, size, CALLER_PC(), CALLER_SP());
    return error;
}
