/* Wrappers for the functions that an allocator such as jemalloc, tcmalloc or mimalloc has beside
 * the malloc family, and that do not call it. features/allocations/heap_slots.c points callers at
 * them. Each passes on three words, which covers every form of these functions. */
#include <string.h>

#include "base/attached.h"
#include "features/allocations/heap_slots.h"
#include "features/allocations/malloc_picker.h"

#define NOTHROW "RKSt9nothrow_t"
#define ALIGNED "St11align_val_t"

/* X(kind of wrapper, its name, the function's symbol) */
/* clang-format off */
#define OPERATORS(X, form, new_symbol, delete_symbol) \
    X(ALLOCATE, new_##form, new_symbol) \
    X(ALLOCATE, new_nothrow_##form, new_symbol NOTHROW) \
    X(ALLOCATE, new_aligned_##form, new_symbol ALIGNED) \
    X(ALLOCATE, new_aligned_nothrow_##form, new_symbol ALIGNED NOTHROW) \
    X(RELEASE, delete_##form, delete_symbol) \
    X(RELEASE, delete_nothrow_##form, delete_symbol NOTHROW) \
    X(RELEASE, delete_aligned_##form, delete_symbol ALIGNED) \
    X(RELEASE, delete_aligned_nothrow_##form, delete_symbol ALIGNED NOTHROW) \
    X(RELEASE, delete_sized_##form, delete_symbol "m") \
    X(RELEASE, delete_sized_aligned_##form, delete_symbol "m" ALIGNED)

#define FUNCTIONS(X) \
    OPERATORS(X, object, "_Znwm", "_ZdlPv") \
    OPERATORS(X, array, "_Znam", "_ZdaPv") \
    X(ALLOCATE, mallocx, "mallocx") \
    X(RESIZE, rallocx, "rallocx") \
    X(RESIZE_ARRAY, reallocarray, "reallocarray") \
    X(COPY, strdup, "strdup") \
    X(COPY, strndup, "strndup") \
    X(RELEASE, free_sized, "free_sized") \
    X(RELEASE, free_aligned_sized, "free_aligned_sized") \
    X(RELEASE, dallocx, "dallocx") \
    X(RELEASE, sdallocx, "sdallocx") \
    X(RELEASE, mi_free, "mi_free") \
    X(RELEASE, tc_free, "tc_free")
/* clang-format on */

typedef void *function(uintptr_t first, uintptr_t second, uintptr_t third);

/* These are inlined into a wrapper, so that they see its caller. */
INLINE void *pick(void *block, size_t size)
{
    return picker_passes(size) ? block : picker_record(block, size, CALLER_PC(), CALLER_SP());
}

INLINE uint64_t release(uintptr_t block)
{
    return picker_may_know((void *)block) ? picker_release((void *)block) : 0;
}

INLINE void *resize(function *real, uintptr_t block, uintptr_t second, uintptr_t third, size_t size)
{
    uint64_t receipt = release(block);
    void *moved = real(block, second, third);

    if (!moved && size)
        picker_restore((void *)block, receipt);
    return pick(moved, size);
}

INLINE size_t size_of_array(size_t count, size_t size)
{
    size_t product;

    return __builtin_mul_overflow(count, size, &product) ? SIZE_MAX : product;
}

INLINE void *pick_copy(char *copy)
{
    return copy ? pick(copy, strlen(copy) + 1) : NULL;
}

#define ALLOCATE pick(real(first, second, third), first)
#define RELEASE (release(first), real(first, second, third))
#define RESIZE resize(real, first, second, third, second)
#define RESIZE_ARRAY resize(real, first, second, third, size_of_array(second, third))
#define COPY pick_copy(real(first, second, third))

#define DEFINE_WRAPPER(body, name, symbol)                                         \
    LASTING static uintptr_t real_##name;                                          \
    static void *traced_##name(uintptr_t first, uintptr_t second, uintptr_t third) \
    {                                                                              \
        function *real = (function *)real_##name;                                  \
        return body;                                                               \
    }
FUNCTIONS(DEFINE_WRAPPER)

#define ROW(body, name, symbol) {symbol, (void (*)(void))traced_##name, &real_##name},
EXPORT const struct allocator_function HEAP_SLOTS_TABLE[] = {FUNCTIONS(ROW){0}};
