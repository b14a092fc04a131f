#include "record/origins.h"

#include "code/eh_frame.h"
#include "code/functions.h"
#include "code/sites.h"
#include "code/stubs.h"
#include "record/locate.h"
#include "record/routines.h"
#include "record/tails.h"
#include "record/tree.h"

struct search {
    struct lane *lane;
    const struct call *call;
    struct trail *trail;
    struct cursor cursor; /* has just left the machine frame in question... */
    uintptr_t pc;         /* ...in which this is the call or jump... */
    unsigned depth;       /* ...and which is so many above the callee's own */
    bool is_jump;         /* `pc` is a tail call */
    bool has_trail;
    /* The nearest place in a function without hooks that has count-only ones inlined in it. */
    uintptr_t host_pc;
    unsigned host_depth, host_count;
};

static bool is_recorded(const struct frame *frame)
{
    return !(frame->function & TAG_SILENT) &&
           ((const struct kprf_context *)store_at(frame->target.context))->function;
}

/* The innermost recorded call that is open in the machine frame. */
static const struct frame *open_call(const struct search *search)
{
    const struct frame *frame = locate_own_frame(search->lane, &search->cursor);

    while (frame && !is_recorded(frame))
        frame = frame_cfa(frame - 1) == frame_cfa(frame) && !(frame[-1].function & TAG_FLOOR)
                    ? frame - 1
                    : NULL;
    return frame;
}

static struct routine *routine_at(const struct search *search, uintptr_t pc)
{
    return changes.demotions ? routines_at(search->lane, pc) : NULL;
}

/* A timed function may lack its frame too: the lane does not follow count-only code to another
 * stack. */
static kprf_ref hooked_function(const struct search *search, const struct routine *routine)
{
    kprf_ref function = routine && routine->is_instrumented
                            ? tree_function(search->lane, routine->start, KPRF_HOOKS_CYG)
                            : 0;

    return function > FUNCTION_DROPPED ? function : 0;
}

static void add_step(struct search *search, uintptr_t slot, uintptr_t start, uintptr_t size)
{
    struct trail *trail = search->trail;
    uintptr_t word = (slot - search->call->sp) / sizeof slot;

    search->has_trail &= slot && word <= UINT16_MAX;
    if (search->has_trail && trail->count < TRAIL_STEPS)
        trail->steps[trail->count++] =
            (__typeof__(*trail->steps)){(uint32_t)start, (uint16_t)size, (uint16_t)word};
}

/* The latest step was into a function without hooks. Any of its calls will do. */
static void widen_step(const struct search *search)
{
    struct trail *trail = search->trail;
    struct eh_entry function;

    if (search->has_trail && search->depth > 1 && !search->is_jump && !search->host_count &&
        trail->count < TRAIL_STEPS && eh_frame_find(search->pc, &function) &&
        function.end - function.start <= UINT16_MAX) {
        trail->steps[trail->count - 1].start = (uint32_t)function.start;
        trail->steps[trail->count - 1].size = (uint16_t)(function.end - function.start);
    }
}

/* Above a frame whose size has changed, a step could match what an earlier call left there. */
static void pin_size_of_frame(struct search *search)
{
    const struct cursor *cursor = &search->cursor;

    search->has_trail &= cursor->left_fp != 0;
    if (cursor->left_fp_slot)
        add_step(search, cursor->left_fp_slot, cursor->left_fp, 0);
    else if (search->has_trail)
        search->trail->fp = cursor->left_fp;
}

/* Adds the words that lead out of the machine frame that the cursor has just left. */
static void add_way_out(struct search *search)
{
    const struct cursor *cursor = &search->cursor;
    uintptr_t slot, jump = tails_jump_of(*cursor, &slot);

    widen_step(search);
    search->has_trail &= !cursor->interrupted;
    if (cursor->left_pc)
        pin_size_of_frame(search);
    /* The call's own return address is in the trail's key. */
    if (search->depth)
        add_step(search, cursor->return_slot, cursor->at.pc, 0);
    if (jump)
        add_step(search, slot, jump, 0);
}

static void add_jump(struct search *search, uintptr_t sp, uintptr_t jump)
{
    if (search->has_trail) {
        search->trail->jump_sp = sp;
        search->trail->jump = jump;
    }
}

static struct origin from(const struct search *search, kprf_ref caller, bool is_direct)
{
    struct origin origin = {{is_direct ? search->pc : 0, caller, .flags = 0}, .proof = PROOF_TRAIL};

    if (!is_direct)
        origin.source.flags = KPRF_CALL_INDIRECT;
    else if (search->is_jump)
        origin.proof = PROOF_JUMP;
    else
        origin.proof = search->depth ? PROOF_RETURN : PROOF_SITE;
    if (origin.proof == PROOF_SITE)
        origin.source.flags = KPRF_CALL_INLINED;
    if (!is_direct && (!search->has_trail || search->cursor.crossed_signal))
        origin.proof = PROOF_NONE;
    if (search->is_jump)
        origin.tail = routines_site(
            search->lane,
            &(struct call){.hook_pc = search->pc - TAILS_JUMP_OFFSET, .style = KPRF_HOOKS_FENTRY},
            SITE_TAIL);
    /* A jump through a register has other targets too. */
    if (origin.tail && (!is_direct || machine_jump_register(search->pc) < 0))
        origin.tail->leads_to_hooks = true;
    return origin;
}

/* The function of this frame has left by a jump, or a count-only one has after it. */
static struct origin from_frame_that_left(struct search *search, const struct frame *frame)
{
    add_way_out(search);
    search->has_trail &= frame_call(frame) == search->lane->top;
    add_jump(search, frame->sp, frame->tail);
    search->pc = stubs_hook_pc(frame_call(frame)->tail) + TAILS_JUMP_OFFSET;
    search->is_jump = true;
    kprf_ref hooked = hooked_function(search, routine_at(search, search->pc));
    struct origin origin =
        from(search, hooked ? hooked : tree_function_in(frame->target.context), !search->depth);

    if (!hooked || (!search->depth && !tails_is_return(search->call->call_site)))
        origin.proof = PROOF_NONE;
    return origin;
}

/* Only the reader can tell which count-only function is open in a host that it is inlined in. */
static void leave_to_reader(const struct search *search, const struct frame *frame,
                            struct origin *origin)
{
    const struct routine *host = routine_at(search, search->pc);

    if (!host || !host->hosts_counted || (frame && frame->function & TAG_REGION))
        return;
    origin->source.site = search->pc;
    origin->source.flags |= KPRF_CALL_IN_HOST;
}

/* False if nothing in the machine frame is recorded. */
static bool find_in_frame(struct search *search, bool is_callees, struct origin *origin)
{
    const struct frame *frame = open_call(search);
    const struct routine *routine = is_callees ? NULL : routine_at(search, search->pc);
    kprf_ref hooked = hooked_function(search, routine);
    bool has_left = frame && frame_has_left(frame_call(frame));

    if (has_left && !hooked) {
        *origin = from_frame_that_left(search, frame);
        return true;
    }
    if (!frame && !hooked && routine && routine->hosts_counted && !search->host_count++) {
        search->host_pc = search->pc;
        search->host_depth = search->depth;
    }
    if (is_callees || (!frame && !hooked))
        return false;
    /* A frame of the fentry style is its machine function's own, unless that has gone on to a
     * count-only one. Any other lies within the machine function. */
    bool is_within = frame && !has_left && frame->target.style != KPRF_HOOKS_FENTRY;
    *origin = from(search, is_within || !hooked ? tree_function_in(frame->target.context) : hooked,
                   search->depth <= 1 && !search->cursor.crossed_signal);
    leave_to_reader(search, frame, origin);
    return true;
}

static uintptr_t target_of(struct branch branch)
{
    return sites_target(&branch);
}

/* The lane's note of a jump is stale if that went to code without hooks, which has returned. */
static bool find_in_note(struct search *search, struct origin *origin)
{
    const struct registers *at = &search->cursor.at;
    const struct jump *noted = origins_jump_at(search->lane, at->sp - FENTRY_FRAME_SIZE);

    if (!noted || noted->call_site != at->pc)
        return false;
    uintptr_t callee = unwind_function_of(search->pc + 1), jump = noted->address;
    uintptr_t target = target_of(machine_jump_at(jump));
    /* Code without hooks may have jumped on, but only its callbacks are taken to show that. */
    if (search->depth
            ? target != callee && target_of(machine_call_before(at->pc)) == callee
            : !origins_is_jumped_to(search->lane, search->call) || (target && target != callee))
        return false;
    search->pc = jump;
    search->is_jump = true;
    add_jump(search, at->sp - FENTRY_FRAME_SIZE, jump);
    *origin = from(search, hooked_function(search, routine_at(search, search->pc)), !search->depth);
    origin->is_fleeting = true;
    return true;
}

/* A count-only function may have left by a jump that has no hook any more. The call that it returns
 * to names it. */
static bool find_in_code(struct search *search, struct origin *origin)
{
    uintptr_t callee = changes.demotions ? unwind_function_of(search->pc + 1) : 0;
    struct tails_way way = {0};

    if (callee && !search->cursor.interrupted)
        way = tails_way_to(&search->cursor, callee);
    kprf_ref caller =
        way.count ? hooked_function(search, routine_at(search, way.starts[way.count - 1])) : 0;
    if (!caller)
        return false;
    search->pc = way.jump;
    search->is_jump = way.jump != 0;
    *origin = from(search, caller, !search->depth);
    origin->source.flags |= way.jump ? 0 : KPRF_CALL_GUESSED;
    if (!search->depth)
        origin->proof = tails_is_return(search->call->call_site) ? PROOF_NONE : PROOF_RETURN;
    return true;
}

static bool step_out(struct search *search)
{
    uintptr_t slot, jump = tails_jump_of(search->cursor, &slot);
    const struct cursor *cursor = &search->cursor;

    search->depth++;
    search->is_jump = jump != 0;
    search->pc = jump ? jump : cursor->at.pc - !cursor->interrupted;
    return unwind_step(&search->cursor);
}

/* The reader can look into one host for the true caller, and falls back on the one that was found.
 */
static struct origin allow_for_host(const struct search *search, struct origin origin)
{
    if (!search->host_count)
        return origin;
    bool has_others = search->host_count > 1 || origin.source.flags & KPRF_CALL_IN_HOST;
    origin.source.site = search->host_pc;
    origin.source.flags = KPRF_CALL_IN_HOST | (has_others ? KPRF_CALL_GUESSED : 0U) |
                          (search->host_depth > 1 ? KPRF_CALL_INDIRECT : 0U) |
                          (search->host_depth ? 0U : KPRF_CALL_INLINED);
    if (origin.proof < PROOF_TRAIL)
        origin.proof = search->has_trail ? PROOF_TRAIL : PROOF_NONE;
    return origin;
}

struct origin origins_find(struct lane *lane, const struct call *call, const struct site *site,
                           struct cursor cursor, struct trail *trail)
{
    struct search search = {lane, call, trail, cursor, call->hook_pc - 1, .has_trail = trail};
    bool may_be_inlined = site ? site->is_inlined : call->style == KPRF_HOOKS_CYG;
    struct origin origin;

    if (trail)
        trail->fp = trail->jump = trail->count = 0;
    do {
        if (find_in_frame(&search, !search.depth && !may_be_inlined, &origin))
            return allow_for_host(&search, origin);
        if (search.has_trail)
            add_way_out(&search);
        if (find_in_note(&search, &origin) || find_in_code(&search, &origin))
            return allow_for_host(&search, origin);
    } while (step_out(&search));
    /* Unwinding may have broken off in the caller itself. */
    kprf_ref hooked = hooked_function(&search, routine_at(&search, search.pc));
    /* If the whole stack has none of the open calls, they were left, as by pthread_exit. */
    const struct frame *top = lane->top;
    while (search.cursor.reached_end && !search.cursor.crossed_signal && top->call_site &&
           !(top->function & TAG_FLOOR))
        top--;
    origin = from(&search, hooked ? hooked : tree_function_in(top->target.context),
                  search.depth == 1 && !search.cursor.reached_end);
    return allow_for_host(&search, origin);
}
