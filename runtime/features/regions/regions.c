#include "features/regions/regions.h"

#include "base/heap.h"
#include "base/lock.h"
#include "base/work_stack.h"
#include "process/detour.h"
#include "process/primary.h"
#include "record/arcs.h"
#include "record/feature.h"
#include "record/frames.h"
#include "record/gaps.h"
#include "record/locate.h"
#include "record/stacks.h"
#include "record/tree.h"

static struct map names;

/* One lasting copy of each name, whose address serves as the region's function. */
static uintptr_t intern(struct lane *lane, const char *name)
{
    uint64_t key = map_text_key(name);
    uintptr_t copy = map_get(&lane->regions, key);

    if (copy)
        return copy;
    lock_write();
    copy = map_get(&names, key);
    if (!copy && (copy = (uintptr_t)heap_copy(name)))
        map_put(&names, key, copy);
    if (copy)
        map_put(&lane->regions, key, copy);
    lock_release();
    return copy;
}

/* Not for a caller that is past the depth cap. */
static struct top_check find_caller(struct lane *lane, const struct call *call, uint64_t now)
{
    struct cursor cursor = locate_hook(call);

    return locate_top(lane, &cursor, NULL, now);
}

/* It shares the machine frame of its caller, as an inlined function does, and dies with it. */
static void push_region(struct detour *detour, const struct call *call, uintptr_t function,
                        bool in_handler)
{
    struct lane *lane = detour->lane;
    const struct gap gap = gaps_at(lane, locate_hook(call));
    const struct frame *top = lane->top;
    uintptr_t cfa = gap.nearest_cfa ? gap.nearest_cfa : frame_cfa(top);
    const struct call as_inlined = {.function = function,
                                    .call_site =
                                        gap.nearest_cfa ? gap.nearest_call_site : top->call_site,
                                    .sp = gap.nearest_cfa ? cfa - FENTRY_FRAME_SIZE : top->sp};

    this_runtime.calibrate(lane, KPRF_HOOKS_CYG);
    struct tagged_target found = gaps_target(lane, &gap, function, KPRF_HOOKS_CYG);
    target_set_size(&found.target, cfa - as_inlined.sp);
    found.tags |= in_handler && gap.nearest_cfa ? TAG_SIGNAL : 0;
    found.arc =
        arcs_find(lane, (struct arc_source){.caller = tree_function_in(gaps_context(lane, &gap))},
                  tree_function(lane, function, KPRF_HOOKS_CYG), ARC_FRAMED);
    /* The time so far lies in the caller, and not in the region. */
    frames_book_overhead(lane, detour->began);
    frames_push(lane, &as_inlined, found);
    gaps_keep_found(lane, &gap);
    detour->began = UINT64_MAX;
}

static void begin(const struct call *call, const char *name)
{
    struct detour detour = detour_begin_as_hook(call);
    struct lane *lane = detour.lane;

    if (!lane)
        return;
    uintptr_t copy = intern(lane, name && *name ? name : "(unnamed region)");
    bool is_too_deep = lane->stack->overflow.open;
    bool in_handler = !is_too_deep && find_caller(lane, call, detour.began).in_handler;
    if (!is_too_deep && copy && stacks_make_room(lane))
        push_region(&detour, call, copy | TAG_REGION, in_handler);
    else if (lane->is_recording)
        lane->record->overflows++;
    detour_end(detour);
}

static void end(const struct call *call)
{
    struct detour detour = detour_begin_as_hook(call);

    if (detour.lane && !detour.lane->stack->overflow.open) {
        find_caller(detour.lane, call, detour.began);
        const struct frame *frame = detour.lane->top;
        while (!(frame->function & (TAG_FLOOR | TAG_REGION)) && frame_is_inlined(frame))
            frame--;
        if (frame->function & TAG_REGION)
            frames_unwind_to(detour.lane, frame - 1, detour.began);
    }
    detour_end(detour);
}

void regions_begin(const char *name)
{
    if (gate.value != GATE_SHUT)
        ON_WORK_STACK(begin, &CALL_HERE(), name);
}

void regions_end(void)
{
    if (gate.value != GATE_SHUT)
        ON_WORK_STACK(end, &CALL_HERE());
}

/* The names that open frames point to stay valid. */
static void forget(bool is_intact)
{
    (void)is_intact;
    names = (struct map){0};
}

struct feature regions_feature = {.fork = forget};
