#include "base/heap.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define CHUNK_SIZE ((size_t)128 * 1024)
#define LARGEST_CLASS 15
#define ADDRESS_SHARE 32
#define STOCK_SIZE ((size_t)256 << 20)

static struct {
    void *free_blocks[LARGEST_CLASS + 1];
    char *spare, *stock;
    size_t spare_size, stock_size, mapped;
} heap;

uint64_t heap_address_share(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return UINT64_MAX;
    return limit.rlim_cur / ADDRESS_SHARE;
}

size_t heap_size(void)
{
    return heap.mapped;
}

static void *map_anywhere(size_t size, int flags)
{
    void *pages =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);

    return pages == MAP_FAILED ? NULL : pages;
}

void heap_stock_up(void)
{
    size_t size = MIN(STOCK_SIZE, heap_address_share()) & -(size_t)ARCH_LARGEST_PAGE;

    if (!heap.stock && (heap.stock = map_anywhere(size, MAP_NORESERVE)))
        heap.stock_size = size;
}

static void *take_from_stock(size_t size)
{
    size = ROUND_UP(size, ARCH_LARGEST_PAGE);
    if (size > heap.stock_size)
        return NULL;
    heap.stock_size -= size;
    return heap.stock + heap.stock_size;
}

static void *map_pages(size_t size)
{
    if (heap.mapped + size > heap_address_share())
        return NULL;
    void *pages = map_anywhere(size, 0);
    if (!pages && !(pages = take_from_stock(size)))
        return NULL;
    heap.mapped += size;
    return pages;
}

static unsigned class_of(size_t size)
{
    return 64 - (unsigned)__builtin_clzl(MAX(size, CACHE_LINE) - 1);
}

void *heap_alloc(size_t size)
{
    unsigned class = class_of(size);

    if (class > LARGEST_CLASS)
        return map_pages(size);
    size = (size_t)1 << class;
    void **reused = heap.free_blocks[class];
    if (reused) {
        heap.free_blocks[class] = *reused;
        return memset(reused, 0, size);
    }
    if (heap.spare_size < size) {
        char *chunk = map_pages(CHUNK_SIZE);
        if (!chunk)
            return NULL;
        heap.spare = chunk;
        heap.spare_size = CHUNK_SIZE;
    }
    heap.spare_size -= size;
    return heap.spare + heap.spare_size;
}

void heap_free(void *block, size_t size)
{
    unsigned class = class_of(size);

    if (!block)
        return;
    if (class > LARGEST_CLASS) {
        munmap(block, size);
        heap.mapped -= MIN(size, heap.mapped);
        return;
    }
    *(void **)block = heap.free_blocks[class];
    heap.free_blocks[class] = block;
}

void heap_retire(void *block, size_t size)
{
    if (class_of(size) > LARGEST_CLASS)
        madvise(block, size, MADV_DONTNEED);
    else
        heap_free(block, size);
}

char *heap_copy(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = heap_alloc(size);

    return copy ? memcpy(copy, text, size) : NULL;
}

void heap_forget(void)
{
    memset(&heap, 0, sizeof heap);
}
