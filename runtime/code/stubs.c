#include "code/stubs.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/heap.h"
#include "code/patch.h"

#define CODE_SIZE ((uintptr_t)64 * 1024)
#define AREA_SIZE (CODE_SIZE + ARCH_LARGEST_PAGE)
#define STUBS_IN_AREA (CODE_SIZE / MACHINE_STUB_SIZE)
#define SEARCH_STEP ((uintptr_t)1 << 20)
#define MOST_ATTEMPTS 128

/* The place of its first stub holds the address of the slow function. After its code comes a page
 * with the stubs' mask, which the kernel zeroes in a forked child as it does the gate. */
struct area {
    struct area *next;
    uintptr_t start;
    size_t count;
    struct stub stubs[STUBS_IN_AREA];
};

static struct area *areas;
static uintptr_t mask;

static uintptr_t *mask_of(const struct area *area)
{
    return (uintptr_t *)(area->start + CODE_SIZE);
}

static bool is_in_reach(uintptr_t start, uintptr_t call)
{
    return MAX(start, call) - MIN(start, call) < MACHINE_REACH - 2 * AREA_SIZE;
}

/* Where the kernel likes serves for libraries. Otherwise it looks below the code, as the heap
 * grows above a program's. */
static uintptr_t map_near(uintptr_t call)
{
    for (uintptr_t attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        uintptr_t below = attempt * attempt * SEARCH_STEP / 8;
        uintptr_t hint = attempt && below < call ? (call - below) & -CODE_SIZE : 0;
        void *start = mmap((void *)hint, AREA_SIZE, PROT_READ | PROT_EXEC,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (start == MAP_FAILED)
            return 0;
        if (is_in_reach((uintptr_t)start, call))
            return (uintptr_t)start;
        munmap(start, AREA_SIZE);
    }
    errno = ENOMEM;
    return 0;
}

static int prepare(const struct area *area, void (*slow)(void))
{
    if (mprotect(mask_of(area), ARCH_LARGEST_PAGE, PROT_READ | PROT_WRITE) != 0)
        return errno;
    madvise(mask_of(area), ARCH_LARGEST_PAGE, MADV_WIPEONFORK);
    return patch_write(area->start, &slow, sizeof slow);
}

static struct area *add_area(uintptr_t call, void (*slow)(void))
{
    struct area *area = heap_alloc(sizeof *area);
    int error = ENOMEM;

    if (area)
        error = (area->start = map_near(call)) ? prepare(area, slow) : errno;
    if (error) {
        if (area && area->start)
            munmap((void *)area->start, AREA_SIZE);
        heap_free(area, sizeof *area);
        errno = error;
        return NULL;
    }
    *mask_of(area) = mask;
    area->count = 1;
    area->next = areas;
    store_release(&areas, area);
    return area;
}

int stubs_add(const struct branch *call, struct stub_plan *plan, void (*slow)(void))
{
    struct area *area = areas;
    uint8_t code[MACHINE_STUB_SIZE];

    while (area && !(area->count < STUBS_IN_AREA && is_in_reach(area->start, call->address)))
        area = area->next;
    if (!area && !(area = add_area(call->address, slow)))
        return errno;
    plan->address = area->start + area->count * MACHINE_STUB_SIZE;
    plan->back = machine_pad_after(call) == PAD_NONE ? call->address + call->size
                                                     : machine_pad_address(call) + MACHINE_PAD_SIZE;
    plan->mask = (uintptr_t)mask_of(area);
    plan->slow = area->start;
    machine_make_stub(plan, code);
    int error = patch_write(plan->address, code, sizeof code);
    if (!error)
        area->stubs[area->count++] = (struct stub){call->address, plan->slot};
    return error;
}

void stubs_set_open(bool is_open)
{
    mask = is_open ? UINTPTR_MAX : 0;
    for (const struct area *area = load_acquire(&areas); area; area = area->next)
        if (*mask_of(area) != mask)
            store_release(mask_of(area), mask);
}

const struct stub *stubs_at(uintptr_t pc)
{
    for (const struct area *area = load_acquire(&areas); area; area = area->next)
        if (pc - area->start < CODE_SIZE)
            return &area->stubs[(pc - area->start) / MACHINE_STUB_SIZE];
    return NULL;
}
