#include "features/allocations/origin.h"

#include <pthread.h>

#include "base/lock.h"
#include "features/allocations/libraries.h"
#include "features/backtraces/backtraces.h"
#include "file/store.h"
#include "kprf_format/samples.h"
#include "record/locate.h"

#define CACHE_BITS 16
#define MOST_OWN_FRAMES 24
/* How far a thread's first frame may lie from its control block, and how deep its stack goes. */
#define STACK_TOP_SLACK ((uintptr_t)256 << 10)
#define STACK_SIZE ((uintptr_t)8 << 20)

extern void *__libc_stack_end;

/* Backtraces by a hash of their return addresses. An entry has half of the hash above the ref. */
static uint64_t cache[1 << CACHE_BITS];
static uint64_t forks;

/* What walks have covered of the thread's own stack, which therefore needs no probing. */
static THREAD_LOCAL struct {
    uintptr_t low, high;
} walked;

static bool is_near(uintptr_t address, uintptr_t other)
{
    return address - other + STACK_TOP_SLACK < 2 * STACK_TOP_SLACK;
}

static void note_walk(uintptr_t from, const struct cursor *end)
{
    uintptr_t top = end->at.sp;

    if (!end->crossed_signal && (!walked.high || from < walked.low) && top - from < STACK_SIZE &&
        (top == walked.high || is_near(top, (uintptr_t)pthread_self()) ||
         is_near(top, (uintptr_t)__libc_stack_end))) {
        walked.low = from;
        signal_fence();
        walked.high = MAX(walked.high, top);
    }
}

static void go_to_caller(struct cursor *cursor, uintptr_t caller, uintptr_t caller_sp)
{
    struct registers here;

    arch_capture(&here);
    unwind_from_own(cursor, here, caller_sp);
    if (caller_sp - cursor->at.sp < SMALLEST_PAGE)
        unwind_trust(cursor, cursor->at.sp, caller_sp + sizeof(uintptr_t));
    unwind_trust(cursor, walked.low, walked.high);
    for (unsigned steps = 0; steps < MOST_OWN_FRAMES && unwind_step(cursor); steps++)
        if (cursor->at.pc == caller)
            return;
    unwind_place(cursor, (struct registers){.pc = caller, .sp = caller_sp});
    cursor->interrupted = false;
}

/* Steps out of the libraries that allocate for their callers, unless nothing else is on the stack.
 * Returns an enum kprf_alloc_asker. */
static uint32_t leave_libraries(const struct lane *lane, struct cursor *cursor)
{
    enum library_role first = libraries_role_at(cursor->at.pc);
    unsigned frames = 0;

    if (first == LIBRARY_NONE)
        return KPRF_ASKER_PROGRAM;
    struct cursor outer = *cursor;
    for (; libraries_role_at(outer.at.pc) && frames < KPRF_BACKTRACE_MAX_DEPTH; frames++)
        if (!unwind_step(&outer) || locate_frame(lane, &outer))
            return first == LIBRARY_LOADER ? KPRF_ASKER_LOADER : KPRF_ASKER_LIBRARY;
    *cursor = outer;
    if (first == LIBRARY_LOADER)
        return KPRF_ASKER_LOADER;
    /* The C++ library's one frame is operator new. */
    return frames > (first == LIBRARY_CXX) ? KPRF_ASKER_LIBRARY : KPRF_ASKER_PROGRAM;
}

/* The same walk as that of backtraces_take(), with nothing but its return addresses kept. */
static uint64_t hash_stack(const struct lane *lane, struct cursor *cursor,
                           const struct frame **anchor)
{
    uint64_t hash = scatter(forks << 32 ^ load_relaxed(&changes.unloads));
    uintptr_t from = cursor->at.sp;

    for (unsigned steps = 0; steps < KPRF_BACKTRACE_MAX_DEPTH; steps++) {
        hash = scatter(hash ^ hash >> 32 ^ cursor->at.pc);
        if (!unwind_step(cursor) || (*anchor = locate_frame(lane, cursor)))
            break;
    }
    note_walk(from, cursor);
    if (!*anchor && lane->record && lane_depth(lane) > 0)
        *anchor = lane->top;
    return scatter(hash ^ hash >> 32 ^ (*anchor ? (*anchor)->target.context : 0));
}

static NOINLINE kprf_ref record_stack(const struct lane *lane, uintptr_t caller,
                                      uintptr_t caller_sp)
{
    struct cursor cursor;

    go_to_caller(&cursor, caller, caller_sp);
    leave_libraries(lane, &cursor);
    shield_raise();
    kprf_ref innermost = backtraces_take(lane, cursor).innermost;
    shield_lower();
    return innermost;
}

struct kprf_alloc_site origin_find(const struct lane *lane, uintptr_t caller, uintptr_t caller_sp)
{
    struct cursor cursor;

    go_to_caller(&cursor, caller, caller_sp);
    struct kprf_alloc_site site = {.asker = leave_libraries(lane, &cursor)};
    const struct frame *anchor = NULL;
    uint64_t hash = hash_stack(lane, &cursor, &anchor);
    uint64_t *entry = &cache[hash >> (64 - CACHE_BITS)], cached = load_relaxed(entry);
    uint32_t check = (uint32_t)(hash >> CACHE_BITS) | 1;

    if (cached >> 32 != check) {
        cached = (uint64_t)check << 32 | record_stack(lane, caller, caller_sp);
        store_release(entry, cached);
    }
    site.stack = (kprf_ref)cached;
    site.context = anchor && anchor->target.context != lane->idle ? anchor->target.context : 0;
    return site;
}

void origin_forget(void)
{
    forks++;
}
