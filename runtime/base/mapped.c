#include "base/mapped.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/attached.h"
#include "base/system.h"

#define MOST_RANGES 4096
#define COUNT_BITS 29

/* A first page and a number of pages, in one word; or 0. Only a range's owner changes it, so there
 * is no lock. What finds no room here is never released. */
static uint64_t ranges[MOST_RANGES];
static uint32_t used;

static uintptr_t start_of(uint64_t range)
{
    return (range >> COUNT_BITS) * SMALLEST_PAGE;
}

static uintptr_t size_of(uint64_t range)
{
    return (range & ((UINT64_C(1) << COUNT_BITS) - 1)) * SMALLEST_PAGE;
}

static void add(uintptr_t start, uintptr_t size)
{
    uint64_t pages = ROUND_UP(size, SMALLEST_PAGE) / SMALLEST_PAGE;
    uint64_t range = start / SMALLEST_PAGE << COUNT_BITS | pages;

    for (uint32_t i = 0; pages && !(pages >> COUNT_BITS) && i < MOST_RANGES; i++) {
        if (i >= load_relaxed(&used))
            atomic_add(&used, 1);
        if (__atomic_compare_exchange_n(&ranges[i], &(uint64_t){0}, range, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            return;
    }
}

/* Whether any of it was ours. */
static bool forget(uintptr_t start, uintptr_t size)
{
    uintptr_t end = start + ROUND_UP(size, SMALLEST_PAGE);
    bool was_ours = false;

    for (uint32_t i = 0; i < MIN(load_relaxed(&used), MOST_RANGES); i++) {
        uint64_t range = load_relaxed(&ranges[i]);
        uintptr_t first = start_of(range), last = first + size_of(range);
        if (last <= start || first >= end)
            continue;
        store_release(&ranges[i], 0);
        add(first, start - MIN(start, first));
        add(end, last - MIN(last, end));
        was_ours = true;
    }
    return was_ours;
}

/* What replaces other pages belongs to their owner. A read-only view may be of a perf event, which
 * a forked child does not inherit; whoever made it unmaps it. */
static bool is_worth_keeping(long protection, long flags)
{
    return !(flags & MAP_FIXED) && (!(flags & MAP_SHARED) || protection & PROT_WRITE);
}

/* A range is forgotten before it goes, as another thread may get its addresses at once. */
long mapped_change(long number, long a, long b, long c, long d, long e, long f)
{
    if (!attached.is_late)
        return system_call(number, a, b, c, d, e, f);
    bool was_ours = number != SYS_mmap && forget((uintptr_t)a, (uintptr_t)b);
    long result = system_call(number, a, b, c, d, e, f);

    if (result == -1 && was_ours && number == SYS_mremap)
        add((uintptr_t)a, (uintptr_t)b);
    else if (result != -1 && number == SYS_mmap && is_worth_keeping(c, d))
        add((uintptr_t)result, (uintptr_t)b);
    else if (result != -1 && number == SYS_mremap && was_ours && !(d & MREMAP_FIXED))
        add((uintptr_t)result, (uintptr_t)c);
    return result;
}

bool mapped_holds(uintptr_t address)
{
    for (uint32_t i = 0; i < MIN(used, MOST_RANGES); i++)
        if (address - start_of(ranges[i]) < size_of(ranges[i]))
            return true;
    return false;
}

void mapped_release_all(void)
{
    for (uint32_t i = 0; i < MIN(used, MOST_RANGES); i++)
        if (ranges[i])
            system_call(SYS_munmap, (long)start_of(ranges[i]), (long)size_of(ranges[i]), 0, 0, 0,
                        0);
}
