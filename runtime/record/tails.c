#include "record/tails.h"

#include "base/config.h"
#include "base/lock.h"
#include "code/linkage.h"
#include "record/frames.h"
#include "record/routines.h"

#define LONGEST_CHAIN 12
/* kprf-cc puts a conditional jump between a tail hook and the tail call. */
#define BRANCH_AFTER_HOOK 6

/* No function of libc takes more on the stack, as C lets a call have 127 arguments. */
#define LIBC_ARGUMENTS 1024

extern void *__libc_stack_end;

struct tails_returns tails_returns;

static uintptr_t jump_target(uintptr_t address)
{
    struct branch jump = machine_jump_at(address);

    return machine_target(&jump);
}

uintptr_t tails_jump_of(struct cursor cursor, uintptr_t *slot)
{
    uintptr_t jump;

    if (cursor.interrupted || !tails_is_return(cursor.at.pc))
        return 0;
    struct cursor caller = cursor;
    if (!unwind_step(&caller))
        return 0;
    *slot = caller.at.sp - 2 * sizeof jump;
    return unwind_read(&cursor, *slot, &jump) && image_holds(jump, 1, PF_X) ? jump : 0;
}

/* A name says nothing, as a program may have a `send` of its own. The version that the module asks
 * for does, and it is known before lazy binding. */
static bool leads_to_libc(uintptr_t jump)
{
    struct branch branch = machine_jump_at(jump);
    uintptr_t place = machine_slot(&branch);
    struct linkage module;
    struct image image;

    if (!place || !image_find(place, false, &image) || !linkage_read(&module, image))
        return false;
    for (struct slot slot = {0}; linkage_next_slot(&module, &slot);)
        if ((uintptr_t)slot.place == place)
            return linkage_asks_libc(&module, &slot);
    return false;
}

/* The first thread's stack grows as needed. Another's ends at a guard page. */
static bool has_room_for(const struct lane *lane, uintptr_t sp, uint64_t size)
{
    enum { DEEPEST_LARGE_COPY = 32, NEAR_STACK_END = 1 << 20 };

    if (lane_depth(lane) > DEEPEST_LARGE_COPY)
        return false;
    if ((uintptr_t)__libc_stack_end - sp < NEAR_STACK_END)
        return true;
    for (uintptr_t below = SMALLEST_PAGE; below <= 4 * size; below += SMALLEST_PAGE)
        if (!unwind_page_is_readable((sp - below) & -SMALLEST_PAGE))
            return false;
    return true;
}

uint64_t tails_size_to_copy(const struct lane *lane, const struct call *call, struct cursor cursor)
{
    uintptr_t bottom = cursor.at.sp;
    bool has_caller = unwind_step(&cursor);

    if (has_caller ? cursor.interrupted : cursor.reached_end)
        return sizeof bottom;
    uint64_t size = has_caller ? MAX(cursor.at.sp - bottom, sizeof bottom) : UINT64_MAX;
    if (size <= TAILS_QUICK_COPY)
        return size;
    if (has_caller && leads_to_libc(call->hook_pc + BRANCH_AFTER_HOOK))
        return LIBC_ARGUMENTS;
    return size <= TAILS_LARGEST_COPY && has_room_for(lane, call->sp, size) ? size : 0;
}

static uintptr_t called_from(const struct cursor *cursor)
{
    uintptr_t slot, jump = tails_jump_of(*cursor, &slot);

    if (jump)
        return jump_target(jump);
    struct branch call = machine_call_before(cursor->at.pc);
    return machine_target(&call);
}

static bool has_tail_calls(const struct routine *routine)
{
    const struct site *site = routine->sites;

    while (site && site->kind != SITE_TAIL)
        site = site->next;
    return site != NULL;
}

/* Follows direct jumps. Returns the length of a way that leads to the callee, or 0. */
static size_t find_way(const struct routine *from, uintptr_t callee, uintptr_t *starts, size_t room)
{
    size_t rest = 0;

    *starts = from->start;
    for (const struct site *site = from->sites; site; site = site->next)
        if (site->kind == SITE_TAIL && jump_target(site->hook_pc + BRANCH_AFTER_HOOK) == callee)
            return 1;
    for (const struct site *site = from->sites; site && room > 1 && !rest; site = site->next) {
        const struct routine *next =
            site->kind == SITE_TAIL
                ? routines_starting_at(jump_target(site->hook_pc + BRANCH_AFTER_HOOK))
                : NULL;
        if (next && next != from && routine_was_counted(next))
            rest = find_way(next, callee, starts + 1, room - 1);
    }
    return rest ? rest + 1 : 0;
}

size_t tails_callers(const struct cursor *cursor, uintptr_t callee,
                     uintptr_t starts[static TAILS_LONGEST_GUESS])
{
    bool may_have = config.mode == KPRF_MODE_LIGHT && ARCH_CALL_PUSHES_RETURN;
    uintptr_t called = may_have && load_relaxed(&changes.demotions) ? called_from(cursor) : 0;
    size_t count = 0;

    if (!called || called == callee || in_runtime(called))
        return 0;
    lock_write();
    const struct routine *first = routines_starting_at(called);
    /* If no direct jump leads there, an indirect one did. */
    if (first && routine_was_counted(first) && has_tail_calls(first) &&
        routines_starting_at(callee) != first) {
        count = find_way(first, callee, starts, TAILS_LONGEST_GUESS);
        count += !count;
    }
    lock_release();
    return count;
}

static bool has_left_at(const struct frame *frame, const struct call *call)
{
    return frame_has_left(frame) && frame->sp == call->sp && frame->call_site == call->call_site;
}

static uintptr_t function_of(const struct frame *frame)
{
    return frame->function & ADDRESS_BITS;
}

/* It goes back to where the same caller called the same callee, so every edge in the tree is true.
 */
void tails_fold(struct lane *lane, const struct call *call)
{
    const struct frame *keep = lane->top;

    for (const struct frame *frame = lane->top; has_left_at(frame, call); frame--) {
        if (function_of(frame) == call->function && has_left_at(frame - 1, call) &&
            function_of(frame - 1) == function_of(lane->top))
            keep = frame - 1;
        else if (keep == lane->top && lane->top - frame + 1 == LONGEST_CHAIN)
            keep--;
    }
    if (keep != lane->top)
        frames_unwind_to(lane, keep, frames_now(lane));
}
