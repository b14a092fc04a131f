#include "code/stubs.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/heap.h"
#include "code/patch.h"

#define AREA_SIZE ((uintptr_t)128 * 1024)
#define LINES_IN_AREA (AREA_SIZE / CACHE_LINE)
#define SEARCH_STEP ((uintptr_t)1 << 20)
#define MOST_ATTEMPTS 128

/* A stub takes whole cache lines. */
struct area {
    struct area *next;
    uintptr_t start;
    size_t used;
    struct stub *stubs[LINES_IN_AREA];
};

static struct area *areas;

/* A stub also has to reach whatever the code near it reaches. */
static bool is_in_reach(uintptr_t start, uintptr_t near)
{
    return MAX(start, near) - MIN(start, near) < MACHINE_REACH / 2;
}

/* Where the kernel likes serves for libraries. Otherwise it looks below the code, as the heap
 * grows above a program's. */
uintptr_t stubs_map_near(uintptr_t near, size_t size)
{
    for (uintptr_t attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        uintptr_t below = attempt * attempt * SEARCH_STEP / 8 + size;
        uintptr_t hint = attempt && below < near ? (near - below) & -AREA_SIZE : 0;
        void *start =
            mmap((void *)hint, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (start == MAP_FAILED)
            return 0;
        if (is_in_reach((uintptr_t)start, near))
            return (uintptr_t)start;
        munmap(start, size);
    }
    errno = ENOMEM;
    return 0;
}

static struct area *add_area(uintptr_t near)
{
    struct area *area = heap_alloc(sizeof *area);

    errno = ENOMEM;
    if (!area || !(area->start = stubs_map_near(near, AREA_SIZE))) {
        heap_free(area, sizeof *area);
        return NULL;
    }
    area->next = areas;
    store_release(&areas, area);
    return area;
}

int stubs_add(struct stub *stub, uintptr_t near)
{
    struct area *area = areas;
    uint8_t code[MACHINE_LARGEST_STUB];

    while (area && !(area->used + sizeof code <= AREA_SIZE && is_in_reach(area->start, near)))
        area = area->next;
    if (!area && !(area = add_area(near)))
        return errno;
    stub->plan.address = area->start + area->used;
    size_t size = machine_make_stub(&stub->plan, code, &stub->calls);
    int error = size ? patch_write(stub->plan.address, code, size) : ENOMEM;
    for (size_t end = area->used + size; !error && area->used < end; area->used += CACHE_LINE)
        store_release(&area->stubs[area->used / CACHE_LINE], stub);
    return error;
}

struct stub *stubs_at(uintptr_t pc)
{
    for (const struct area *area = load_acquire(&areas); area; area = area->next)
        if (pc - area->start < AREA_SIZE)
            return load_acquire(&area->stubs[(pc - area->start) / CACHE_LINE]);
    return NULL;
}
