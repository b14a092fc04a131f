#include "record/locate.h"

#include <pthread.h>

#include "base/alternate.h"
#include "record/frames.h"
#include "record/routines.h"
#include "record/stacks.h"

/* Guesses for when unwinding breaks off: how far a thread's first frames lie from its
 * control block, how deep its stack goes, and how large a coroutine's frames are. */
#define NATIVE_TOP_SLACK ((uintptr_t)256 * 1024)
#define NATIVE_SIZE ((uintptr_t)8 << 20)
#define COROUTINE_SLACK ((uintptr_t)8 * 1024)

extern void *__libc_stack_end;

NOINLINE struct cursor locate_hook(const struct call *call)
{
    struct registers here;

    arch_capture(&here);
    struct cursor cursor;
    unwind_from_own(&cursor, here, call->sp);
    unwind_trust(&cursor, cursor.at.sp, call->sp + sizeof(uintptr_t));
    while (cursor.at.sp < call->sp && unwind_step(&cursor))
        continue;
    if (cursor.at.sp != call->sp)
        cursor.at = (struct registers){call->hook_pc, call->sp, 0, 0};
    cursor.interrupted = cursor.reached_end = false;
    cursor.left_pc = cursor.fp_slot = 0;
    return cursor;
}

/* Memory between the hook and the end of the lane's stack is mapped, if the hook is on that
 * stack. A gap of less than a page has no room for a hole. */
static void trust_stack(const struct lane *lane, struct cursor *cursor)
{
    const struct stack *stack = lane->stack;

    if (lane_depth(lane) > 0 && stack->low_water <= stack->frames[0].sp)
        unwind_trust(cursor,
                     stack->low_water - SMALLEST_PAGE < cursor->at.sp
                         ? MIN(stack->low_water, cursor->at.sp)
                         : stack->low_water,
                     stack->frames[0].sp);
}

struct cursor locate_function(const struct lane *lane, const struct call *call)
{
    struct cursor cursor = locate_hook(call);
    const struct frame *top = lane->top;

    trust_stack(lane, &cursor);
    if (call->style == KPRF_HOOKS_FENTRY)
        cursor.at =
            (struct registers){call->call_site, call->sp + FENTRY_FRAME_SIZE, cursor.at.fp, 0};
    else if (call->hook_pc == call->call_site || unwind_step(&cursor))
        return cursor;
    else if (top->sp == call->sp && top->call_site == call->call_site)
        cursor.at = (struct registers){call->call_site, frame_cfa(top), 0, 0};
    else if (!unwind_by_search(&cursor, call->call_site))
        cursor.at = (struct registers){call->call_site, call->sp + sizeof(uintptr_t), 0, 0};
    return cursor;
}

static bool is_at(const struct frame *frame, const struct cursor *cursor)
{
    return frame_cfa(frame) == cursor->at.sp && frame->call_site == cursor->at.pc &&
           !cursor->interrupted;
}

/* An edge remembers a frame's size. That varies if the function realigns a stack that its caller
 * moves. If this is such a frame, mends it and those inlined in it, and returns the innermost. */
static struct frame *mend_size(const struct lane *lane, struct frame *frame,
                               const struct cursor *cursor)
{
    if (!cursor->left_pc || cursor->interrupted || frame > lane->top ||
        frame->call_site != cursor->at.pc)
        return NULL;
    while (frame_is_inlined(frame))
        frame--;
    if (frame->target.style == KPRF_HOOKS_FENTRY || frame->sp < cursor->left_sp ||
        frame->sp >= cursor->at.sp)
        return NULL;
    /* A function's cold part has an unwind entry of its own. */
    if (frame->sp != cursor->left_sp &&
        unwind_function_of(frame->hook_pc) != unwind_function_of(cursor->left_pc))
        return NULL;
    for (bool has_more = true; has_more; frame++) {
        has_more = frame < lane->top && frame_is_inlined(frame + 1);
        target_set_size(&frame->target, cursor->at.sp - frame->sp);
    }
    return frame - 1;
}

/* The innermost frame whose CFA is `cfa` or more, or the floor. CFAs fall with depth. */
static struct frame *search(struct frame *low, struct frame *high, uintptr_t cfa)
{
    if (frame_cfa(high) >= cfa)
        return high;
    while (low < high) {
        struct frame *middle = high - (high - low) / 2;
        if (frame_cfa(middle) >= cfa)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/* The innermost frame in the machine frame that the cursor has just left. A handler's stack may
 * lie anywhere, so its frames are tried one by one. */
static struct frame *frame_at(const struct lane *lane, const struct cursor *cursor, bool may_mend)
{
    struct frame *floor = lane->stack->frames, *high = lane->top, *found;

    for (; lane->stack->signal_depth && high >= floor + lane->stack->signal_depth; high--) {
        if (is_at(high, cursor))
            return high;
        if (may_mend && (found = mend_size(lane, high, cursor)))
            return found;
    }
    struct frame *low = search(floor, high, cursor->at.sp);
    if (low > floor && is_at(low, cursor))
        return low;
    if (!may_mend)
        return NULL;
    found = mend_size(lane, low, cursor);
    return found ? found : mend_size(lane, low + 1, cursor);
}

const struct frame *locate_frame(const struct lane *lane, const struct cursor *cursor)
{
    return lane->stack ? frame_at(lane, cursor, false) : NULL;
}

const struct frame *locate_own_frame(struct lane *lane, const struct cursor *cursor)
{
    return lane->stack ? frame_at(lane, cursor, true) : NULL;
}

bool locate_on_one_stack(const struct lane *lane, uintptr_t sp, uintptr_t other)
{
    uintptr_t root = lane->stack->frames[0].sp;

    return alternate_holds(sp) == alternate_holds(other) && (sp > root) == (other > root);
}

/* The new call has the machine frame of `innermost`. Either it is inlined there, or that
 * frame is dead and has been made anew. Returns the frame that it belongs under, if any. */
static struct frame *inline_parent(struct frame *innermost, const struct call *call)
{
    struct frame *frame = innermost;

    if (frame_has_left(frame_call(innermost)))
        return innermost;
    if (call->style == KPRF_HOOKS_FENTRY)
        return NULL;
    for (;; frame--) {
        if (frame->hook_pc == call->hook_pc && (frame->function & ADDRESS_BITS) == call->function)
            return frame_is_inlined(frame) ? frame - 1 : NULL;
        if (!frame_is_inlined(frame))
            break;
    }
    bool is_own_entry = (frame->function & ADDRESS_BITS) != call->function &&
                        unwind_function_of(call->hook_pc) == call->function &&
                        unwind_function_of(frame->hook_pc) != call->function;
    return is_own_entry ? NULL : innermost;
}

static bool is_near(uintptr_t root, uintptr_t top)
{
    return top - root < NATIVE_TOP_SLACK;
}

/* For when unwinding broke off at `sp`, in code without tables. */
static bool seems_same_stack(const struct lane *lane, uintptr_t sp)
{
    uintptr_t root = lane->stack->frames[0].sp;

    if (is_near(root, (uintptr_t)__libc_stack_end) || is_near(root, (uintptr_t)pthread_self()))
        return sp < root + NATIVE_TOP_SLACK && sp + NATIVE_SIZE > MIN(root, lane->top->sp);
    return sp < root + SMALLEST_PAGE / 4 && sp + COROUTINE_SLACK > lane->top->sp;
}

/* A region that began with no frame open has no call site, and lasts until it is ended. */
static void close_up_to(struct lane *lane, uintptr_t cfa, bool is_certain, uint64_t now)
{
    const struct frame *keep = lane->top;

    while (keep->call_site && (is_certain || frame_cfa(keep) <= cfa))
        keep--;
    frames_unwind_to(lane, keep, now);
}

/* No frame was found on the real stack. Returns true if it is worth looking again. */
static bool settle_stack(struct lane *lane, struct cursor *end, uint64_t now)
{
    uintptr_t root = lane->stack->frames[0].sp;

    if (lane->outer || end->at.sp == root) {
        close_up_to(lane, end->at.sp, end->reached_end, now);
        return false;
    }
    if (!end->reached_end && lane_depth(lane) > 0) {
        if (alternate_is_in_use()) {
            end->crossed_signal = true;
            return false;
        }
        if (end->crossed_signal || seems_same_stack(lane, end->at.sp)) {
            close_up_to(lane, end->at.sp, false, now);
            if (lane_depth(lane) > 0)
                return false;
        }
    }
    return stacks_switch(lane, end->at.sp, now);
}

struct top_check locate_top(struct lane *lane, const struct cursor *from,
                            const struct call *entering, uint64_t now)
{
    struct cursor cursor;

    do {
        unsigned steps = 0;
        cursor = *from;
        trust_stack(lane, &cursor);
        struct frame *live = frame_at(lane, &cursor, true);
        if (live && entering)
            live = inline_parent(live, entering);
        for (; !live && unwind_step(&cursor); steps++)
            live = frame_at(lane, &cursor, true);
        if (live) {
            bool found_dead = frame_cfa(live) != frame_cfa(lane->top);
            frames_unwind_to(lane, live, now);
            return (struct top_check){MIN(steps, TOP_IS_FURTHER_OUT), found_dead,
                                      cursor.crossed_signal};
        }
    } while (settle_stack(lane, &cursor, now));
    return (struct top_check){TOP_IS_UNCHECKED, false, cursor.crossed_signal};
}

/* A count-only host has no frame below it to tell by. */
static bool is_inlined_in_counted(struct lane *lane, const struct frame *frame)
{
    if (!changes.demotions || frame->target.style == KPRF_HOOKS_FENTRY || !frame->hook_pc)
        return false;
    const struct call entry = {.function = frame->function & ADDRESS_BITS,
                               .hook_pc = frame->hook_pc,
                               .style = KPRF_HOOKS_CYG};
    const struct site *site = routines_site(lane, &entry, SITE_ENTRY);
    const struct routine *host =
        site && site->is_inlined ? routines_at(lane, frame->hook_pc) : NULL;

    return host && routine_was_counted(host);
}

void locate_close_inlined(struct lane *lane, uint64_t now)
{
    const struct frame *keep = lane->top;

    while (!(keep->function & (TAG_FLOOR | TAG_REGION)) && frame_is_inlined(keep))
        keep--;
    if (!(keep->function & (TAG_FLOOR | TAG_REGION)) && is_inlined_in_counted(lane, keep))
        keep--;
    frames_unwind_to(lane, keep, now);
}

/* A function that calls setjmp is never inlined, so the jump leaves those inlined in it. Its own
 * hook comes before the setjmp: if the outermost comes after, it is not instrumented itself. */
static void close_inlined_in_landing(struct lane *lane, struct registers target, uint64_t now)
{
    locate_close_inlined(lane, now);
    if (lane->top->hook_pc <= target.pc || (lane->top->function & (TAG_FLOOR | TAG_REGION)))
        return;
    uintptr_t landing = unwind_function_of(target.pc);
    if (landing && landing == unwind_function_of(lane->top->hook_pc))
        frames_unwind_to(lane, lane->top - 1, now);
}

void locate_jump(struct lane *lane, uintptr_t sp, struct registers target, uint64_t now)
{
    const struct frame *floor = lane->stack->frames, *keep = lane->top;
    uint32_t signal_depth = lane->stack->signal_depth;

    /* A jump to another stack leaves this one's frames for the hooks to park. */
    if (target.sp > floor->sp && !signal_depth)
        return;
    while (signal_depth && keep >= floor + signal_depth &&
           (target.sp < sp || target.sp >= frame_cfa(keep)))
        keep--;
    while (keep->call_site && frame_cfa(keep) <= target.sp && target.sp <= floor->sp)
        keep--;
    frames_unwind_to(lane, keep, now);
    if (keep != floor && keep->sp <= target.sp && target.sp < frame_cfa(keep))
        close_inlined_in_landing(lane, target, now);
}

bool locate_hook_is_alive(const struct lane *lane, const struct call *call)
{
    struct cursor cursor = locate_hook(call);
    uintptr_t hook_sp = lane->ticket;

    for (uintptr_t pc = cursor.at.pc; unwind_step(&cursor); pc = cursor.at.pc)
        if (cursor.at.sp == hook_sp && (in_runtime(pc) || cursor.crossed_signal))
            return true;
    if (!cursor.reached_end)
        return cursor.at.sp < hook_sp || alternate_is_in_use();
    /* Its handler may have switched to another coroutine, and may yet come back. */
    return !lane->outer && lane_depth(lane) > 0 && cursor.at.sp != lane->stack->frames[0].sp;
}
