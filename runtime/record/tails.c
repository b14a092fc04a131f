#include "record/tails.h"

#include "base/config.h"
#include "base/lock.h"
#include "code/image.h"
#include "record/frames.h"
#include "record/routines.h"

#define LONGEST_CHAIN 12
/* kprf-cc puts a conditional jump between a tail hook and the tail call. */
#define BRANCH_AFTER_HOOK 6

uintptr_t tails_return;

static uintptr_t jump_target(uintptr_t address)
{
    struct branch jump = machine_jump_at(address);

    return machine_target(&jump);
}

uintptr_t tails_jump_of(struct cursor cursor, uintptr_t *slot)
{
    uintptr_t jump;

    *slot = cursor.at.fp + 2 * sizeof jump;
    bool is_ours = !cursor.interrupted && tails_return && cursor.at.pc == tails_return;
    return is_ours && unwind_read(&cursor, *slot, &jump) && image_holds(jump, 1, PF_X) ? jump : 0;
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
