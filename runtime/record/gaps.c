#include "record/gaps.h"

#include <string.h>

#include "base/clock.h"
#include "base/heap.h"
#include "base/lock.h"
#include "code/sites.h"
#include "record/locate.h"
#include "record/origins.h"
#include "record/routines.h"
#include "record/tails.h"
#include "record/tree.h"

#define FIRST_CAPACITY 32

struct walk {
    struct lane *lane;
    struct gap gap;
    struct shape shape;
    uintptr_t sp;
    bool wants_all;            /* uninstrumented functions too */
    size_t up_to_last_counted; /* how many functions there are up to the outermost counted one */
};

static bool make_room(struct lane *lane, size_t count)
{
    if (count < lane->gap_capacity)
        return true;
    size_t capacity = MAX(lane->gap_capacity * 2, FIRST_CAPACITY);
    lock_write();
    uintptr_t *larger = heap_alloc(capacity * sizeof *larger);
    if (larger) {
        memcpy(larger, lane->gap, count * sizeof *larger);
        heap_free(lane->gap, lane->gap_capacity * sizeof *larger);
        lane->gap = larger;
        lane->gap_capacity = capacity;
    }
    lock_release();
    return larger != NULL;
}

static void add(struct walk *walk, uintptr_t function)
{
    if (make_room(walk->lane, walk->gap.count))
        walk->lane->gap[walk->gap.count++] = function;
    else
        walk->gap.is_unsure = true;
    if (!(function & TAG_UNHOOKED))
        walk->up_to_last_counted = walk->gap.count;
}

/* `after` has just left the routine's machine frame. */
static void add_routine(struct walk *walk, const struct routine *routine,
                        const struct cursor *after)
{
    if (routine_was_counted(routine)) {
        add(walk, routine->start);
        if (!walk->gap.nearest_cfa) {
            walk->gap.nearest_cfa = after->at.sp;
            walk->gap.nearest_call_site = after->at.pc;
        }
    } else if (walk->wants_all && !routine->is_instrumented && !in_runtime(routine->start)) {
        add(walk, routine->start | TAG_UNHOOKED);
    }
}

static void add_to_shape(struct walk *walk, uintptr_t slot)
{
    uintptr_t word = (slot - walk->sp) / sizeof slot;

    /* A longer gap is known by its size and its innermost part, so that a call costs no more for
     * the depth of a recursion above it. */
    if (walk->shape.count == SHAPE_WORDS)
        return;
    if (word > UINT16_MAX)
        walk->gap.may_be_known = false;
    else
        walk->shape.words[walk->shape.count++] = (uint16_t)word;
}

static void add_tail_callers(struct walk *walk, const struct cursor *cursor, uintptr_t callee)
{
    struct tails_way way = tails_way_to(cursor, callee);

    while (way.count)
        add(walk, way.starts[--way.count]);
}

static bool is_top(const struct lane *lane, const struct cursor *cursor)
{
    const struct frame *top = lane->top;

    return top->call_site && !cursor->interrupted && cursor->at.sp == frame_cfa(top) &&
           cursor->at.pc == top->call_site;
}

/* A region that began with no frame open has no call site. */
static bool is_past_top(const struct lane *lane, const struct cursor *cursor)
{
    const struct frame *top = lane->top;

    if (cursor->interrupted)
        return lane->outer != NULL;
    return top->call_site && !cursor->crossed_signal && cursor->at.sp > frame_cfa(top) &&
           locate_on_one_stack(lane, cursor->at.sp, top->sp);
}

/* `callee` is the machine function that the cursor has just left, or 0. */
static void walk_to_top(struct walk *walk, struct cursor cursor, uintptr_t callee)
{
    struct lane *lane = walk->lane;

    for (bool is_first = true;; is_first = false) {
        uintptr_t pc = cursor.at.pc - !cursor.interrupted, slot,
                  jump = tails_jump_of(cursor, &slot);
        if (!is_first)
            add_to_shape(walk, cursor.return_slot);
        if (jump) {
            add_to_shape(walk, slot);
            pc = jump;
        }
        if (callee && !cursor.interrupted)
            add_tail_callers(walk, &cursor, callee);
        const struct routine *routine = routines_at(lane, pc);
        bool has_caller = unwind_step(&cursor);
        /* Samples keep the thread's outermost function, and waits must share their tree. */
        if (!has_caller && cursor.reached_end && routine && !routine->is_instrumented)
            add_routine(walk, routine, &cursor);
        if (!has_caller || is_past_top(lane, &cursor))
            return;
        walk->gap.is_unsure |= routine && routine->hosts_counted;
        bool has_arrived = is_top(lane, &cursor);
        /* After a tail call, the top's machine frame is another function's. */
        if (routine && (!has_arrived || frame_has_left(lane->top) ||
                        (jump && routine != routines_of_frame(lane, lane->top))))
            add_routine(walk, routine, &cursor);
        if (has_arrived)
            return;
        callee = routine ? routine->start : 0;
    }
}

/* A count-only function may have been the last to leave the top frame by a jump. */
static void add_last_to_leave(struct walk *walk)
{
    struct lane *lane = walk->lane;
    const struct routine *routine =
        frame_has_left(lane->top) ? routines_at(lane, lane->top->tail) : NULL;

    if (routine && routine_was_counted(routine) && routine != routines_of_frame(lane, lane->top))
        add(walk, routine->start);
}

/* Or it may have jumped straight here. Where a direct call names it, the walk finds it anyway. */
static void add_noted(struct walk *walk, const struct call *call)
{
    struct lane *lane = walk->lane;

    if (!origins_is_jumped_to(lane, call))
        return;
    const struct branch before = machine_call_before(call->call_site);
    const struct routine *routine = routines_at(lane, lane->jumps->address);
    if (routine && !sites_target(&before))
        add(walk, routine->start);
}

static bool is_wrapper(const struct call *call)
{
    return in_runtime(call->hook_pc);
}

static size_t size_of(const struct shape *shape)
{
    return offsetof(struct shape, words) + shape->count * sizeof *shape->words;
}

/* Where that very shape is, or else a free place, or else any. */
static struct shape *place_for(const struct lane *lane, const struct shape *wanted)
{
    struct shape *first = gaps_shapes_for(lane, wanted->signature);

    for (struct shape *shape = first; shape < first + SHAPE_WAYS; shape++)
        if (!shape->signature || memcmp(shape, wanted, size_of(wanted)) == 0)
            return shape;
    return first + (scatter(clock_now()) >> 32) % SHAPE_WAYS;
}

static void remember_shape(struct walk *walk, const struct call *call)
{
    struct lane *lane = walk->lane;
    struct call plain = *call;

    if (!lane->shapes) {
        lock_write();
        lane->shapes = heap_alloc(sizeof *lane->shapes << SHAPE_BITS);
        lock_release();
    }
    if (!(walk->gap.may_be_known = lane->shapes != NULL))
        return;
    plain.gap_hash = 0;
    uint64_t signature = walk->shape.signature = edge_signature(lane->top, plain);
    struct shape *shape = place_for(lane, &walk->shape);
    /* The signature goes in last, so that a half-written shape matches nothing. */
    shape->signature = walk->shape.signature = 0;
    signal_fence();
    memcpy(shape, &walk->shape, size_of(&walk->shape));
    signal_fence();
    shape->signature = signature;
    walk->gap.hash = gaps_hash_by(shape, call->sp);
}

/* If the top frame has left by a jump, only its return address shows that it is still open. */
static struct gap finish_walk(struct walk *walk, const struct call *call)
{
    const struct frame *top = walk->lane->top;

    if (frame_has_left(top) && top->sp > call->sp && !tails_is_return(top->call_site))
        add_to_shape(walk, top->sp);
    if (walk->shape.count && walk->gap.may_be_known)
        remember_shape(walk, call);
    return walk->gap;
}

struct gap gaps_before(struct lane *lane, const struct call *call, struct cursor cursor)
{
    struct walk walk = {
        lane, {.may_be_known = true}, .sp = call->sp, .wants_all = is_wrapper(call)};
    /* Until a function is count-only, there is nothing to find. */
    if (!mode.demotes || !(lane->demotions_seen || is_wrapper(call)))
        return finish_walk(&walk, call);
    const struct routine *host = is_wrapper(call) ? NULL : routines_at(lane, call->hook_pc - 1);
    bool is_inlined = host && call->style == KPRF_HOOKS_CYG && host->start != call->function;

    walk.gap.is_unsure = is_inlined && host->hosts_counted;
    if (is_top(lane, &cursor)) {
        add_last_to_leave(&walk);
        return walk.gap;
    }
    add_noted(&walk, call);
    if (is_inlined)
        add_routine(&walk, host, &cursor);
    walk_to_top(&walk, cursor, host ? host->start : call->hook_pc);
    /* What started the thread is in no other path either. */
    if (lane_depth(lane) == 0 && walk.up_to_last_counted)
        walk.gap.count = walk.up_to_last_counted;
    return finish_walk(&walk, call);
}

struct gap gaps_at(struct lane *lane, struct cursor cursor)
{
    struct walk walk = {.lane = lane, .sp = cursor.at.sp};

    if (mode.demotes)
        walk_to_top(&walk, cursor, 0);
    return walk.gap;
}

kprf_ref gaps_context(struct lane *lane, const struct gap *gap)
{
    kprf_ref context = lane->top->target.context;

    for (size_t i = gap->count; i > 0 && lane->is_recording; i--)
        context = tree_counted(lane, context, lane->gap[i - 1]);
    return context;
}

struct tagged_target gaps_target(struct lane *lane, const struct gap *gap, uintptr_t function,
                                 enum kprf_hook_style style)
{
    struct tagged_target found = tree_target(lane, gaps_context(lane, gap), function, style);

    if (found.tags & TAG_SILENT)
        found.target.context = lane->top->target.context;
    else if (gap->is_unsure && lane->is_recording)
        ((struct kprf_context *)store_at(found.target.context))->flags |= KPRF_CONTEXT_UNSURE;
    return found;
}
