#include "features/imports/imports.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/heap.h"
#include "base/lock.h"
#include "code/cfi.h"
#include "code/functions.h"
#include "code/glob.h"
#include "code/unwind.h"
#include "process/detour.h"
#include "record/frames.h"
#include "record/tails.h"

/* Stack arguments lie within the caller's frame, so that is copied. C lets a call have 127
 * arguments, and libc takes no large structure by value. Of other libraries nothing is known. */
#define MOST_BYTES_FOR_LIBC 2048
#define BYTES_WITHOUT_TABLES 512
#define COPY_UNIT (ARCH_CALL_PUSHES_RETURN ? 8 : 16)

struct range {
    struct range *next;
    uintptr_t start, end;
};

struct import {
    uintptr_t target;
    intptr_t most_bytes; /* or PLAN_PASS or PLAN_COUNT */
    loader_listener *listener;
    struct range *overlooked;
    bool keeps_all; /* any register may hold an argument, a result or a value of the caller's */
};

_Static_assert(sizeof(struct import) == IMPORT_SIZE &&
                   offsetof(struct import, target) == IMPORT_TARGET &&
                   offsetof(struct import, keeps_all) == IMPORT_KEEPS_ALL,
               "what thunks.S reads");

uint8_t imports_vectors;
bool imports_has_wide_masks;

HIDDEN struct import imports[THUNK_COUNT];
static size_t import_count;
static struct map by_key;

static bool matches_any(const char *const *globs, const char *name)
{
    while (*globs && !glob_matches(*globs, name))
        globs++;
    return *globs != NULL;
}

bool imports_can_count(const char *name)
{
    static const char *const spared[] = {
        "kprf_*",         "__kprf*",      "__cyg_profile_*", "__fentry__",
        "__return__",     "*mcount",      "__tls_get_addr",  "__libc_start_main",
        "__gmon_start__", "__morestack*", "__asan_*",        "__tsan_*",
        "__msan_*",       "__ubsan_*",    "__xray_*",        NULL};

    return !matches_any(spared, name);
}

/* These return twice, look at their caller, or leave by a jump. */
static bool needs_own_caller(const char *name)
{
    static const char *const names[] = {
        "*setjmp",     "*longjmp",  "__longjmp_chk", "*vfork",   "*clone",     "[gs]etcontext",
        "swapcontext", "dlopen",    "dlmopen",       "dlsym",    "dlvsym",     "dl_iterate_phdr",
        "backtrace",   "_Unwind_*", "unw_*",         "_U[Lax]*", "*_fcontext", NULL};

    return matches_any(names, name);
}

static void probe_vectors(void)
{
#ifdef __x86_64__
    enum { STATE_LEAF = 0xd, TELLS_USE = 1 << 2, YMM_STATE = 1 << 2, ZMM_STATE = 1 << 6 };
    unsigned a, b, c, d, enabled;

    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE))
        return;
    __asm__ volatile("xgetbv" : "=a"(enabled), "=d"(d) : "c"(0));
    imports_vectors = enabled & YMM_STATE ? VECTORS_256 : VECTORS_128;
    if (enabled & ZMM_STATE && __get_cpuid_count(STATE_LEAF, 1, &a, &b, &c, &d) && a & TELLS_USE)
        imports_vectors = VECTORS_512;
    if (enabled & ZMM_STATE && __get_cpuid(0, &a, &b, &c, &d) && b == signature_AMD_ebx)
        imports_vectors = VECTORS_512_OF_AMD;
    imports_has_wide_masks = __get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_AVX512BW;
#endif
}

static uint64_t key_of(const char *name, uintptr_t target, bool is_counted, bool is_address)
{
    return (map_text_key(name) ^ scatter(target * 4 + 2 * (size_t)is_counted + is_address)) | 1;
}

uintptr_t imports_address_thunk(const char *name, uintptr_t target)
{
    return map_get(&by_key, key_of(name, target, true, true));
}

uintptr_t imports_thunk(const struct import_request *request)
{
    uint64_t key = key_of(request->name, request->target, request->is_counted, request->is_address);
    uintptr_t thunk = map_get(&by_key, key);

    if (thunk || import_count == THUNK_COUNT)
        return thunk;
    struct import *import = &imports[import_count];
    thunk = (uintptr_t)thunks[import_count];
    *import =
        (struct import){request->target, PLAN_PASS, request->listener, NULL, !request->is_of_libc};
    if (request->is_counted) {
        static bool has_probed;
        const char *name = heap_copy(request->name);
        if (!name || !functions_declare(thunk, name, KPRF_FUNCTION_IMPORTED))
            return 0;
        import->most_bytes = request->is_of_libc ? MOST_BYTES_FOR_LIBC : MOST_BYTES;
        if (needs_own_caller(name))
            import->most_bytes = PLAN_COUNT;
        if (!has_probed)
            probe_vectors();
        has_probed = true;
    }
    import_count++;
    map_put(&by_key, key, thunk);
    return thunk;
}

static struct import *import_of(uintptr_t thunk)
{
    return &imports[(thunk - (uintptr_t)thunks) / THUNK_SIZE];
}

uintptr_t imports_target(uintptr_t thunk)
{
    return import_of(thunk)->target;
}

void imports_overlook(uintptr_t thunk, const struct linkage *module)
{
    struct import *import = import_of(thunk);
    struct range *range = import->overlooked;

    while (range && range->start != module->start)
        range = range->next;
    if (range || !(range = heap_alloc(sizeof *range)))
        return;
    *range = (struct range){import->overlooked, module->start, module->end};
    store_release(&import->overlooked, range);
}

#ifdef __x86_64__
/* The slot that the call before `site` went through, directly or by a PLT stub; or NULL. */
static const uintptr_t *slot_called_at(uintptr_t site)
{
    enum { CALL = 0xe8, INDIRECT = 0xff, CALL_BY_SLOT = 0x15, JUMP_BY_SLOT = 0x25, BND = 0xf2 };
    typedef int32_t __attribute__((aligned(1))) offset;
    const uint8_t *end = (const uint8_t *)site, *stub = end + ((const offset *)end)[-1];
    struct image image;

    if (!image_find_without_lock(site, &image) || !image_segment(&image, (uintptr_t)stub))
        return NULL;
    if (end[-6] == INDIRECT && end[-5] == CALL_BY_SLOT)
        return (const uintptr_t *)stub;
    if (end[-5] != CALL)
        return NULL;
    stub += __builtin_memcmp(stub, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    stub += *stub == BND;
    return stub[0] == INDIRECT && stub[1] == JUMP_BY_SLOT
               ? (const uintptr_t *)(stub + 6 + *(const offset *)(stub + 2))
               : NULL;
}
#else
#define slot_called_at(site) NULL
#endif

/* A library that jumps to the function leaves its own caller's return address. */
static NOINLINE bool is_overlooked(const struct import *import, uintptr_t thunk, uintptr_t site)
{
    for (const struct range *range = load_acquire(&import->overlooked); range; range = range->next)
        if (site >= range->start && site < range->end)
            return true;
    const uintptr_t *slot = slot_called_at(site);
    return thunks_is_return(site) || (slot && *slot != thunk);
}

/* A caller without unwind tables may be near the end of its stack. */
static NOINLINE size_t readable_bytes(uintptr_t sp)
{
    uintptr_t next_page = ROUND_UP(sp, SMALLEST_PAGE);

    return sp + BYTES_WITHOUT_TABLES <= next_page || unwind_page_is_readable(next_page)
               ? BYTES_WITHOUT_TABLES
               : next_page - sp;
}

/* SIZE_MAX if no unwind table tells. */
static size_t caller_frame_size(const struct thunk_frame *frame, uintptr_t site)
{
    union cfi_rule rule = cfi_rule_at(site - 1);
    uintptr_t sp = (uintptr_t)(frame + 1);

    if (likely(rule.kind == CFI_FROM_SP))
        return (size_t)rule.offset;
    if ((rule.kind == CFI_FROM_FP || rule.kind == CFI_LOADED_VIA_FP) && frame->caller_fp >= sp)
        return frame->caller_fp - sp;
    return SIZE_MAX;
}

struct plan imports_plan(const char *thunk, const struct thunk_frame *frame,
                         uintptr_t second_argument)
{
    const struct import *import = import_of((uintptr_t)thunk);
    uintptr_t site = arch_code_address(frame->return_address);

    /* A program that links the archive shares its slots with the runtime. */
    if (unlikely(in_runtime(site) && !thunks_is_return(site) && !tails_is_return(site)) ||
        unlikely(shield_is_up()))
        return (struct plan){PLAN_PASS, import->target};
    if (unlikely(import->listener))
        import->listener((int)second_argument);
    if (unlikely(import->overlooked) && is_overlooked(import, (uintptr_t)thunk, site))
        return (struct plan){PLAN_PASS, import->target};
    if (unlikely(import->most_bytes < 0))
        return (struct plan){import->most_bytes, import->target};
    size_t bytes = caller_frame_size(frame, site);
    if (unlikely(bytes > (size_t)import->most_bytes)) {
        if (import->keeps_all)
            return (struct plan){PLAN_COUNT, import->target};
        bytes = bytes == SIZE_MAX ? readable_bytes((uintptr_t)(frame + 1)) : MOST_BYTES_FOR_LIBC;
    }
    return (struct plan){(intptr_t)ROUND_UP(MAX(bytes, sizeof site), COPY_UNIT), import->target};
}

/* In a program without hooks, nothing else would close the frame until the next counted call. */
int imports_personality(int version, int actions)
{
    enum { CLEANUP_PHASE = 2, CONTINUE_UNWINDING = 8 };
    struct detour detour =
        actions & CLEANUP_PHASE ? detour_begin(&CALL_HERE()) : (struct detour){0};

    (void)version;
    if (detour.lane) {
        const struct frame *frame = detour.lane->top;
        while (!(frame->function & TAG_FLOOR) && frame->hook_pc != (uintptr_t)thunks_entered)
            frame--;
        if (!(frame->function & TAG_FLOOR))
            frames_unwind_to(detour.lane, frame - 1, detour.began);
    }
    detour_end(detour);
    return CONTINUE_UNWINDING;
}
