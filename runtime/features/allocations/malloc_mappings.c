/* Wrappers for the calls that map and unmap anonymous memory. heap_slots.c points modules' slots at
 * them, except those of the allocator, whose mappings are the heap. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/attached.h"
#include "features/allocations/heap_slots.h"
#include "features/allocations/malloc_picker.h"

LASTING static uintptr_t real_mmap, real_munmap, real_mremap, real_mprotect;

/* This is inlined into a wrapper, so that it sees its caller. */
INLINE uint64_t tell(enum ledger_action action, const void *start, size_t size, uint64_t receipt)
{
    size_t page = (size_t)getpagesize();

    /* The kernel refuses these, so nothing changes. */
    if ((uintptr_t)start % page || !size || size > SIZE_MAX / 2)
        return 0;
    size = ROUND_UP(size, page);
    return picker_tell(&(struct ledger_change){action, KPRF_ALLOC_MMAP, .block = start,
                                               .receipt = receipt, .size = size, .bytes = size},
                       CALLER_PC(), CALLER_SP());
}

static void *traced_mmap(void *wanted, size_t size, int access, int flags, int file, off_t offset)
{
    void *start = ((__typeof__(&mmap))real_mmap)(wanted, size, access, flags, file, offset);

    if (start != MAP_FAILED && flags & MAP_ANONYMOUS)
        tell(access == PROT_NONE ? LEDGER_RESERVE : LEDGER_CHARGE, start, size, 0);
    else if (start != MAP_FAILED && flags & MAP_FIXED)
        tell(LEDGER_RELEASE, start, size, 0);
    return start;
}

/* The release comes first, as another thread may get the addresses at once. */
static int traced_munmap(void *start, size_t size)
{
    uint64_t receipt = tell(LEDGER_RELEASE, start, size, 0);
    int result = ((__typeof__(&munmap))real_munmap)(start, size);

    if (result != 0 && receipt)
        tell(LEDGER_RESTORE, start, size, receipt);
    return result;
}

static void *traced_mremap(void *old, size_t old_size, size_t size, int flags, void *wanted)
{
    uint64_t receipt = tell(LEDGER_RELEASE, old, old_size, 0);
    void *start = ((__typeof__(&mremap))real_mremap)(old, old_size, size, flags, wanted);

    if (start == MAP_FAILED && receipt)
        tell(LEDGER_RESTORE, old, old_size, receipt);
    else if (start != MAP_FAILED)
        tell(receipt ? LEDGER_CHARGE : LEDGER_RELEASE, start, size, 0);
    return start;
}

static int traced_mprotect(void *start, size_t size, int access)
{
    int result = ((__typeof__(&mprotect))real_mprotect)(start, size, access);

    if (result == 0 && access != PROT_NONE)
        tell(LEDGER_COMMIT, start, size, 0);
    return result;
}

#define ROW(symbol, name)                                   \
    {                                                       \
        symbol, (void (*)(void))traced_##name, &real_##name \
    }
EXPORT const struct allocator_function MAPPING_SLOTS_TABLE[] = {
    ROW("mmap", mmap),     ROW("mmap64", mmap),       ROW("munmap", munmap),
    ROW("mremap", mremap), ROW("mprotect", mprotect), {0}};
