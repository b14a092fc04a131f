#include "record/tails.h"

#include "base/lock.h"
#include "code/linkage.h"
#include "code/sites.h"
#include "record/frames.h"
#include "record/locate.h"
#include "record/routines.h"

#define LONGEST_CHAIN 12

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
    *slot = caller.at.sp - FENTRY_FRAME_SIZE - sizeof jump;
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
    if (has_caller && leads_to_libc(call->hook_pc + TAILS_JUMP_OFFSET))
        return LIBC_ARGUMENTS;
    return size <= TAILS_LARGEST_COPY && has_room_for(lane, call->sp, size) ? size : 0;
}

static uintptr_t called_from(const struct cursor *cursor)
{
    uintptr_t slot, jump = tails_jump_of(*cursor, &slot);

    if (jump)
        return jump_target(jump);
    struct branch call = machine_call_before(cursor->at.pc);
    return sites_target(&call);
}

static const struct routine *target_of(const struct site *tail)
{
    return routines_starting_at(jump_target(tail->hook_pc + TAILS_JUMP_OFFSET));
}

/* Follows direct jumps, and counts the ways that lead to the callee. With none given, any jump
 * will do that cannot be followed. The first way that is found stays in `way`. */
static size_t find_ways(const struct routine *from, const struct routine *callee, size_t depth,
                        struct tails_way *way)
{
    size_t ways = 0;

    for (const struct site *site = from->sites; site; site = site->next) {
        const struct routine *next = site->kind == SITE_TAIL ? target_of(site) : NULL;
        bool is_first = !way->count;
        size_t found = 0;
        if (site->kind == SITE_TAIL &&
            (callee ? next == callee : !next || !next->is_instrumented)) {
            found = 1;
            if (is_first)
                *way = (struct tails_way){.count = depth + 1, site->hook_pc + TAILS_JUMP_OFFSET};
        } else if (next && next != from && routine_was_counted(next) &&
                   depth + 1 < TAILS_LONGEST_GUESS) {
            found = find_ways(next, callee, depth + 1, way);
        }
        if (found && is_first)
            way->starts[depth] = from->start;
        ways += found;
    }
    return ways;
}

struct tails_way tails_way_to(const struct cursor *cursor, uintptr_t callee)
{
    uintptr_t called = load_relaxed(&changes.demotions) ? called_from(cursor) : 0;
    struct tails_way way = {0};

    if (!called || called == callee || in_runtime(called))
        return way;
    lock_write();
    const struct routine *first = routines_starting_at(called),
                         *last = routines_starting_at(callee);
    if (first && routine_was_counted(first) && first != last) {
        size_t ways = last ? find_ways(first, last, 0, &way) : 0;
        ways = ways ? ways : find_ways(first, NULL, 0, &way);
        way.jump = ways == 1 ? way.jump : 0;
    }
    lock_release();
    return way;
}

size_t tails_callers(const struct cursor *cursor, uintptr_t callee,
                     uintptr_t starts[static TAILS_LONGEST_GUESS])
{
    const struct tails_way way = tails_way_to(cursor, callee);

    for (size_t i = 0; i < way.count; i++)
        starts[i] = way.starts[i];
    return way.count;
}

static bool has_left_at(const struct frame *frame, const struct call *call)
{
    return frame_has_left(frame) && frame->sp == call->sp && frame->call_site == call->call_site;
}

void tails_close_left(struct lane *lane, uintptr_t sp)
{
    const struct frame *keep = lane->top;

    while (keep->sp <= sp && frame_has_left(frame_call(keep)) &&
           locate_on_one_stack(lane, keep->sp, sp))
        keep--;
    if (keep != lane->top)
        frames_unwind_to(lane, keep, frames_now(lane));
}

static uintptr_t function_of(const struct frame *frame)
{
    return frame->function & ADDRESS_BITS;
}

/* It goes back to where the same caller called the same callee, so every edge in the tree is true.
 */
kprf_ref tails_fold(struct lane *lane, const struct call *call)
{
    const struct frame *keep = lane->top;

    for (const struct frame *frame = lane->top; has_left_at(frame, call); frame--) {
        if (function_of(frame) == call->function && has_left_at(frame - 1, call) &&
            function_of(frame - 1) == function_of(lane->top))
            keep = frame - 1;
        else if (keep == lane->top && lane->top - frame + 1 == LONGEST_CHAIN)
            keep--;
    }
    if (keep == lane->top)
        return 0;
    kprf_ref caller = function_of(keep) == function_of(lane->top) ? 0 : lane->top->target.context;
    uintptr_t tail = lane->top->tail;
    frames_unwind_to(lane, keep, frames_now(lane));
    lane->top->tail = tail;
    return caller;
}
