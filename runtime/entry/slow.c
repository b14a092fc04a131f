#include "entry/slow.h"

#include "base/lock.h"
#include "base/message.h"
#include "entry/calibrate.h"
#include "entry/early.h"
#include "features/details/arguments.h"
#include "features/light/counting.h"
#include "features/light/light.h"
#include "process/primary.h"
#include "process/process.h"
#include "process/unload.h"
#include "record/edges.h"
#include "record/feature.h"
#include "record/frames.h"
#include "record/gaps.h"
#include "record/lanes.h"
#include "record/locate.h"
#include "record/origins.h"
#include "record/stacks.h"
#include "record/tree.h"
#include "threads/names.h"

static void count_overflow(struct lane *lane)
{
    if (lane->is_recording && lane->stack == &lane->bare_stack)
        atomic_add(&store_process->lost_calls, 1);
    else if (lane->is_recording)
        lane->record->overflows++;
}

/* Past the depth cap there are no frames, so only addresses tell when we are back. */
static bool is_within_overflow(struct lane *lane, const struct call *call, uintptr_t cfa,
                               bool is_entry)
{
    __typeof__(&lane->stack->overflow) overflow = &lane->stack->overflow;

    if (!overflow->open || cfa < overflow->cfa)
        return overflow->open;
    if (cfa > overflow->cfa || call->call_site != overflow->call_site ||
        (is_entry && call->hook_pc == overflow->hook_pc)) {
        overflow->open = 0;
        return false;
    }
    if (is_entry)
        overflow->open++;
    else
        overflow->open--;
    return true;
}

static void begin_overflow(struct lane *lane, const struct call *call, uintptr_t cfa)
{
    count_overflow(lane);
    if (lane->stack != &lane->bare_stack)
        lane->stack->overflow =
            (__typeof__(lane->stack->overflow)){cfa, call->call_site, call->hook_pc, 1};
}

/* kprf-cc 0.1 followed the entry hook with a jump over breakpoints. */
static void refuse_old_object(const struct call *call)
{
    static bool has_told;
    const struct module *module = modules_at(call->hook_pc);

    if (call->style != KPRF_HOOKS_FENTRY || has_told || !module ||
        __builtin_memcmp((const void *)call->hook_pc, "\xeb\x27\xcc\xcc", 4) != 0)
        return;
    has_told = true;
    message_say("%s has code that kprf-cc 0.1 compiled, whose profile may be wrong; rebuild it",
                module->path);
}

/* `folded_caller` is from tails_fold(). */
static struct kprf_arc *arc_of(struct lane *lane, const struct call *call, const struct site *site,
                               const struct cursor *cursor, struct gap *gap, kprf_ref folded_caller)
{
    if (!lane->is_recording)
        return &lane->spare_arc;
    const struct origin origin = origins_find(lane, call, site, *cursor, NULL);
    struct arc_source source = origin.source;
    gap->may_be_known &= !origin.is_fleeting;
    /* A wait's path keeps the functions without hooks too. */
    if (gap->count && lane->gap[0] & TAG_UNHOOKED)
        source = (struct arc_source){
            call->call_site - 1, tree_function(lane, lane->gap[0] & ADDRESS_BITS, KPRF_HOOKS_CYG),
            0};
    else if (folded_caller && !gap->count)
        source.caller = tree_function_in(folded_caller);
    return arcs_find(lane, source, tree_function(lane, call->function, call->style), ARC_FRAMED);
}

/* Finds the caller on the real stack, and the context for the call. False if it is lost. */
static bool resolve(struct lane *lane, const struct call *call, uint64_t now,
                    kprf_ref folded_caller, struct tagged_target *found, struct gap *gap)
{
    struct cursor cursor = locate_function(lane, call);

    if (is_within_overflow(lane, call, cursor.at.sp, true)) {
        count_overflow(lane);
        return false;
    }
    struct top_check check = locate_top(lane, &cursor, call, now);
    /* Nothing tells which inlined frame has caught, and it is most often the host. */
    if (check.found_dead && check.top <= TOP_IS_CALLER)
        locate_close_inlined(lane, now);
    if (!stacks_make_room(lane)) {
        begin_overflow(lane, call, cursor.at.sp);
        return false;
    }
    bool is_stable = unload_check(lane, call->function);
    calibrate_once(lane, call->style);
    names_poll(lane->thread);
    refuse_old_object(call);
    struct site *site = routines_site(lane, call, SITE_ENTRY);
    *gap = gaps_before(lane, call, cursor);
    *found = gaps_target(lane, gap, call->function, call->style);
    target_set_size(&found->target, cursor.at.sp - call->sp);
    found->arc = arc_of(lane, call, site, &cursor, gap, folded_caller);
    if (!found->tags && arguments_are_wanted(lane, found->target))
        found->tags = TAG_VALUES;
    /* A handler lies at any distance from what it interrupted, so a match would prove nothing. */
    if (check.in_handler || (lane->outer && lane_depth(lane) == 0)) {
        found->tags |= TAG_SIGNAL;
    } else if (is_stable && gap->may_be_known && !origins_is_jumped_to(lane, call) &&
               !light_watches_pause(lane, call)) {
        struct call with_gap = *call;
        with_gap.gap_hash = gap->hash;
        edges_add(lane, &with_gap, *found, site);
    }
    return true;
}

/* What is new takes the lock several times, and one shield around it all saves their system calls.
 * A miss is mostly like the one before it. */
static bool resolve_shielded(struct lane *lane, const struct call *call, uint64_t now,
                             kprf_ref folded_caller, struct tagged_target *found, struct gap *gap)
{
    size_t records = lane->child_count + lane->arcs.count;
    bool expects_news = lane->last_miss_was_new;

    if (expects_news)
        shield_raise();
    bool is_kept = resolve(lane, call, now, folded_caller, found, gap);
    if (expects_news)
        shield_lower();
    lane->last_miss_was_new = records != lane->child_count + lane->arcs.count;
    return is_kept;
}

static bool find_edge(const struct lane *lane, const struct call *call, struct tagged_target *found)
{
    struct call with_gap = *call;
    bool is_found = edges_find(lane, call, found);

    for (size_t way = 0; way < SHAPE_WAYS && !is_found; way++)
        is_found =
            (with_gap.gap_hash = gaps_hash(lane, *call, way)) && edges_find(lane, &with_gap, found);
    return is_found;
}

static void enter(struct lane *lane, const struct call *call)
{
    struct tagged_target found;
    struct gap gap = {0};

    kprf_ref folded_caller = lane->stack->overflow.open ? 0 : tails_fold(lane, call);
    bool is_known = !lane->stack->overflow.open && !origins_is_jumped_to(lane, call) &&
                    find_edge(lane, call, &found);
    bool has_room = lane->top < lane->deepest;
    if (is_known && has_room && !lane->is_charged) {
        frames_push(lane, call, found);
        if (found.tags & TAG_VALUES)
            arguments_keep(lane, call);
        return;
    }
    uint64_t began = frames_now(lane);
    bool was_quick = features_charge(lane) && is_known && has_room;
    if (!(is_known && stacks_make_room(lane)) &&
        !resolve_shielded(lane, call, began, folded_caller, &found, &gap)) {
        frames_book_overhead(lane, began);
        return;
    }
    if (!was_quick)
        features_skip(lane);
    frames_push(lane, call, found);
    uint64_t ended = lane->top->start ? lane->top->start : frames_now(lane);
    frames_book_time(lane, lane_depth(lane) - 1, began, ended);
    gaps_keep_found(lane, &gap);
    if (found.tags & TAG_VALUES)
        arguments_keep(lane, call);
    light_entered(lane, ended - began);
}

static bool is_frame_of(const struct frame *frame, const struct call *call)
{
    if (frame->function & (TAG_FLOOR | TAG_REGION))
        return false;
    if (call->style == KPRF_HOOKS_FENTRY)
        return frame->target.style == KPRF_HOOKS_FENTRY;
    return (frame->function & ADDRESS_BITS) == call->function;
}

/* Its host may be uninstrumented, and so have no frame. */
static bool began_inlined(const struct frame *frame, const struct call *call)
{
    uintptr_t host = unwind_function_of(frame->hook_pc);

    return frame_is_inlined(frame) || (host && host != call->function);
}

/* Closes the frames above the one that is exiting. False if that one was never pushed, or
 * has been closed already. */
static bool uncover(struct lane *lane, const struct call *call, uint64_t now)
{
    struct cursor cursor = locate_function(lane, call);

    if (is_within_overflow(lane, call, cursor.at.sp, false))
        return false;
    struct top_check check = locate_top(lane, &cursor, NULL, now);
    const struct frame *frame = lane->top;
    while (!(frame->function & TAG_FLOOR) && !is_frame_of(frame, call) && frame_is_inlined(frame))
        frame--;
    if (!is_frame_of(frame, call) || check.top == TOP_IS_FURTHER_OUT)
        return false;
    /* gcc may inline a function's start, and leave its exit in a part that is called. */
    if (check.top != TOP_IS_OWN_FRAME &&
        (call->style == KPRF_HOOKS_FENTRY ||
         (check.top == TOP_IS_CALLER && !began_inlined(frame, call))))
        return false;
    frames_unwind_to(lane, frame, now);
    return true;
}

/* Returns whether it had to add a record. */
static bool pop(struct lane *lane, const struct call *call, uint64_t now)
{
    const struct frame *frame = lane->top;

    if (frame->function & TAG_VALUES)
        arguments_keep_result(lane, call);
    bool added = frames_pop(lane, now);

    light_review(lane, frame, now);
    if (lane->top->sp == frame->sp && frame_has_left(frame_call(lane->top)))
        added |= pop(lane, call, now);
    return added;
}

static bool is_top(const struct lane *lane, const struct call *call)
{
    return !lane->stack->overflow.open && is_frame_of(lane->top, call) &&
           (call->style == KPRF_HOOKS_CYG ? frame_exits_here(lane->top, *call)
                                          : lane->top->sp == call->sp);
}

static void leave(struct lane *lane, const struct call *call)
{
    bool was_top = is_top(lane, call);

    if (!was_top && counting_exit(lane, call))
        return;
    uint64_t now = frames_now(lane);
    bool was_quick = features_charge(lane);
    const struct frame *top = lane->top;
    const struct stack *stack = lane->stack;
    if (was_top || uncover(lane, call, now))
        was_quick &= !pop(lane, call, now);
    /* A function whose calls all end at another's exit must be judged too. */
    if (!was_top && stack == lane->stack && top > lane->top)
        light_review(lane, top, now);
    if (!was_quick || !was_top)
        frames_book_overhead(lane, now);
    else if (lane->is_charged)
        frames_book_time(lane, lane_depth(lane), now, frames_now(lane));
}

/* Where a tail call through a register goes, or 0. fentry.S has saved these below the call. */
static uintptr_t jump_target_of(const struct call *call)
{
    static const int8_t words[] = {-2, -4, -5, 0, 0, 0, -6, -7, -8, -9, -10, -3, 0, 0, 0, 0};
    int number = machine_jump_register(call->hook_pc + TAILS_JUMP_OFFSET);

    return number >= 0 && words[number] ? ((const uintptr_t *)call->sp)[words[number]] : 0;
}

/* Returns how many bytes to copy for a call through our frame, or 0 for a plain jump. */
static uint64_t leave_by_jump(struct lane *lane, const struct call *raw, enum tail_kind kind)
{
    const struct call plain = counting_plain_call(raw), *call = &plain;
    /* They have returned, and may hide a frame that has to know of this jump. */
    tails_close_left(lane, call->sp - 1);
    uint64_t now = frames_now(lane), size = 0;
    bool was_top = is_top(lane, call);

    if (lane->stack->overflow.open) {
        leave(lane, call);
        return 0;
    }
    if (!was_top && counting_tail(lane, raw, jump_target_of(call), &size))
        return size;
    features_charge(lane);
    struct cursor cursor = locate_function(lane, call);
    if (was_top || locate_top(lane, &cursor, NULL, now).top == TOP_IS_OWN_FRAME) {
        /* Its regions stay open, as the callee may end one. */
        struct frame *frame = lane->top;
        while (frame_is_inlined(frame))
            frame--;
        frame->tail = call->hook_pc;
        if (tails_go_through(lane, kind) &&
            !(size = tails_size_to_copy(lane, call, locate_function(lane, call))))
            counting_note_jump(lane, call, call->hook_pc);
        if (!size && frame->target.style == KPRF_HOOKS_FENTRY)
            frame->hook_pc = 0;
    } else if (changes.demotions) {
        /* The call began while its function was count-only. */
        counting_note_jump(lane, call, call->hook_pc);
    }
    frames_book_overhead(lane, now);
    return size;
}

/* The copy of the runtime that records, or NULL if it is too early for any. */
static const struct runtime *recorder(void)
{
    if (likely(gate.value))
        return &this_runtime;
    return process_can_start() ? primary_runtime() : NULL;
}

static struct lane *acquire(const struct call *call)
{
    struct lane *lane =
        gate.value && this_lane->is_calibrating ? this_lane : process_acquire_lane(call);

    if (lane)
        lane->has_hook_charged = false;
    return lane;
}

static void release(struct lane *lane)
{
    if (lane->has_hook_charged)
        FEATURES_TELL(settle, (lane));
    lanes_release(lane);
}

/* A jump that stayed one against our will was noted. If it did not lead here, it has returned. */
static void close_returned_jumps(struct lane *lane, const struct call *call)
{
    bool was_noted = (lane->jumps->sp == call->sp &&
                      lane->jumps->address == lane->top->tail + TAILS_JUMP_OFFSET) ||
                     (!tails_is_return(call->call_site) && tails_go_through(lane, TAIL_LOCAL));

    if (was_noted && !origins_is_jumped_to(lane, call))
        tails_close_left(lane, call->sp);
}

void slow_enter(const struct call *call)
{
    const struct runtime *runtime = recorder();

    if (runtime != &this_runtime) {
        (runtime ? runtime->enter : early_enter)(call);
        return;
    }
    features_answer();
    struct lane *lane = acquire(call);
    if (!lane) {
        process_count_lost_call();
        return;
    }
    const struct call plain = counting_plain_call(call);
    if (unlikely(lane->is_calibrating)) {
        calibrate_seed(lane, call);
        enter(lane, call);
    } else {
        close_returned_jumps(lane, call);
        /* What is known of an address may be another module's by now. */
        bool is_stable = !mode.demotes || unload_check(lane, plain.function);
        if (!counting_enter(lane, call, is_stable))
            enter(lane, &plain);
        origins_pass_jump(lane, call);
    }
    release(lane);
}

void slow_exit(const struct call *call)
{
    const struct runtime *runtime = recorder();

    if (runtime != &this_runtime) {
        (runtime ? runtime->exit : early_exit)(call);
        return;
    }
    struct lane *lane = acquire(call);
    if (lane) {
        leave(lane, call);
        release(lane);
    }
}

uint64_t slow_tail(const struct call *call, enum tail_kind kind)
{
    const struct runtime *runtime = recorder();

    if (!runtime)
        early_tail(call);
    if (runtime != &this_runtime)
        return runtime ? runtime->tail(call, kind) : 0;
    struct lane *lane = acquire(call);
    if (!lane)
        return 0;
    uint64_t size = leave_by_jump(lane, call, kind);
    release(lane);
    return size;
}

void slow_finish_exit(struct lane *lane, uint64_t now)
{
    /* An fentry hook has saved the registers as it does for the slow path. */
    bool is_fentry = lane->top->target.style == KPRF_HOOKS_FENTRY;
    const struct call call = {.sp = lane->ticket,
                              .vectors = is_fentry ? (const uint64_t *)CALLER_SP() : NULL};

    /* If the file has been replaced, this puts zeros in its place. */
    gate_is_open();
    /* A handler has forked since the hook began, and the child has another lane. */
    if (lane->base != mapping.base && !lane->is_calibrating)
        return;
    pop(lane, &call, now);
    frames_book_overhead(lane, now);
    release(lane);
}
