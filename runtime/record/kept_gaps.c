/* The gaps of frames that are set aside. Each is kept once, for ever, as a list from its innermost
 * function outwards. */
#include "base/heap.h"
#include "base/lock.h"
#include "record/gaps.h"
#include "record/tree.h"

/* Lists are followed by recursion, on the program's stack. */
#define LONGEST_KEPT 64

static struct map kept;

static const struct kept_gap *below(const struct kept_gap *outer, uintptr_t function)
{
    uint64_t key = (scatter((uintptr_t)outer) + function) | UINT64_C(1) << 63;

    lock_write();
    struct kept_gap *gap = (struct kept_gap *)map_get(&kept, key);
    if (!gap && (gap = heap_alloc(sizeof *gap))) {
        *gap = (struct kept_gap){outer, function};
        map_put(&kept, key, (uintptr_t)gap);
    }
    lock_release();
    return gap ? gap : outer;
}

void gaps_keep_found(struct lane *lane, const struct gap *gap)
{
    const struct kept_gap *list = NULL;

    if (lane->is_recording)
        return;
    for (size_t i = gap->count; i > 0; i--)
        list = below(list, lane->gap[i - 1]);
    lane->top->gap = list;
    signal_fence();
    lane->top->function |= list ? TAG_GAP : 0;
}

static const struct kept_gap *keep_from(kprf_ref ref, unsigned room)
{
    const struct kprf_context *context = store_at(ref);

    if (!ref || !room || !(context->flags & KPRF_CONTEXT_COUNTED))
        return NULL;
    const struct kprf_function *function = store_at(context->function);
    return below(keep_from(context->parent, room - 1),
                 function->address | (function->flags & KPRF_FUNCTION_UNHOOKED ? TAG_UNHOOKED : 0));
}

static const struct kept_gap *gap_of(const struct frame *frame)
{
    if (frame->function & TAG_GAP)
        return frame->gap;
    if (!frame->target.context || (frame->function & TAG_SILENT))
        return NULL;
    return keep_from(((struct kprf_context *)store_at(frame->target.context))->parent,
                     LONGEST_KEPT);
}

uint64_t gaps_set_aside(struct frame *frame)
{
    return mode.demotes && (frame->gap = gap_of(frame)) ? TAG_GAP : 0;
}

static const struct kept_gap *append(const struct kept_gap *outer, const struct kept_gap *inner,
                                     unsigned room)
{
    return inner && room ? below(append(outer, inner->outer, room - 1), inner->function) : outer;
}

const struct kept_gap *gaps_join(const struct kept_gap *outer, uintptr_t function,
                                 const struct kept_gap *inner)
{
    return append(function ? below(outer, function) : outer, inner, LONGEST_KEPT);
}

static kprf_ref restore(struct lane *lane, kprf_ref caller, const struct kept_gap *gap,
                        unsigned room)
{
    if (!gap || !room)
        return caller;
    return tree_counted(lane, restore(lane, caller, gap->outer, room - 1), gap->function);
}

kprf_ref gaps_restore(struct lane *lane, kprf_ref caller, const struct kept_gap *gap)
{
    return restore(lane, caller, gap, LONGEST_KEPT);
}

void gaps_forget(void)
{
    kept = (struct map){0};
}
