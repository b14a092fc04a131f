#include "record/cut.h"

#include "record/tree.h"

static struct known *known_at(struct lane *lane, kprf_ref context)
{
    kprf_ref function = context ? ((const struct kprf_context *)store_at(context))->function : 0;

    return function ? tree_known(lane, function) : NULL;
}

/* The tree shows recursion by itself. Past it, we have to know which functions are open,
 * so frames in the tree are counted too, but only once a cut frame lies above them. */
static void count_frames_below(struct lane *lane, const struct frame *above)
{
    struct stack *stack = lane->stack;

    for (struct frame *frame = stack->frames + stack->counted_depth + 1; frame < above; frame++) {
        struct known *known =
            frame->function & TAG_SILENT ? NULL : known_at(lane, frame->target.context);
        if (known && !(frame->function & TAG_ACTIVE)) {
            frame->function |= TAG_ACTIVE;
            known->active++;
        }
    }
    stack->counted_depth = (uint32_t)(above - stack->frames);
}

void cut_enter(struct lane *lane, struct frame *frame, bool is_call)
{
    kprf_ref caller = tree_anchor(frame[-1].target.context);
    struct kprf_cut *caller_cut = tree_cut(lane, known_at(lane, caller), 0);
    struct known *known = known_at(lane, frame->target.context);

    count_frames_below(lane, frame);
    if (!lane->stack->cut_depth) {
        lane->stack->cut_depth = lane->stack->counted_depth;
        lane->record->cut_anchor = caller;
        lane->cut_host = caller_cut;
    }
    frame->function |= TAG_ACTIVE | (known->active++ ? 0 : TAG_OUTERMOST);
    frame->cut_mark = lane->cut_calls;
    lane->cut_calls += is_call;
    if (caller_cut)
        caller_cut->calls_made += is_call;
}

static void leave_cut_region(struct lane *lane, const struct frame *frame, uint64_t total)
{
    const struct kprf_context *context = store_at(frame->target.context);
    const struct kprf_hook_cost *cost =
        &store_process->hook_cost[context->flags & KPRF_CONTEXT_FENTRY ? KPRF_HOOKS_FENTRY : 0];
    kprf_ref caller = tree_anchor(frame[-1].target.context);
    uint64_t calls = lane->cut_calls - frame->cut_mark;

    if (lane->cut_host) {
        lane->cut_host->lent_ticks += total;
        lane->cut_host->lent_calls += calls;
    }
    if (caller && lane->reads_clock)
        ((struct kprf_context *)store_at(caller))->overhead_ticks +=
            calls * (cost->inner + cost->outer) / 1000;
    lane->stack->cut_depth = 0;
    lane->cut_host = NULL;
}

void cut_leave(struct lane *lane, struct frame *frame, uint64_t total, uint64_t self)
{
    struct known *known = known_at(lane, frame->target.context);
    uint32_t depth = (uint32_t)(frame - lane->stack->frames);

    frame->function &= ~TAG_ACTIVE;
    known->active--;
    lane->stack->counted_depth = MIN(lane->stack->counted_depth, depth - 1);
    if (!(frame->function & TAG_CUT))
        return;
    known->cut->self_ticks += self;
    if (frame->function & TAG_OUTERMOST)
        known->cut->nested_calls += lane->cut_calls - frame->cut_mark;
    if (depth == lane->stack->cut_depth)
        leave_cut_region(lane, frame, total);
}
