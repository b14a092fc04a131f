#include "calls/regions.h"

#include "base/heap.h"
#include "base/lock.h"
#include "calls/frames.h"
#include "calls/lanes.h"
#include "calls/locate.h"
#include "calls/slow.h"
#include "calls/stacks.h"
#include "calls/tree.h"
#include "extras/charger.h"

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

/* False if the caller is past the depth cap. */
static bool find_caller(struct lane *lane, const struct call *call, uint64_t now)
{
    charger_charge(lane);
    if (lane->stack->overflow.open)
        return false;
    struct cursor cursor = locate_hook(call);
    locate_top(lane, &cursor, NULL, now);
    return true;
}

/* It shares the machine frame of its caller, as an inlined function does, and dies with it. */
static void push_region(struct lane *lane, uintptr_t function, uint64_t began)
{
    const struct frame *top = lane->top;
    struct placement place = tree_place(lane, top->target.context, function, KPRF_HOOKS_CYG);
    const struct call as_inlined = {function, top->call_site, 0, top->sp};
    const struct route route = {{{top->target.size, place.context}}, place.tags};

    slow_book_overhead(lane, lane_depth(lane), began);
    frames_push(lane, &as_inlined, route);
}

void regions_begin(const char *name)
{
    const struct call call = CALL_HERE();
    struct lane *lane = lanes_acquire(&call);

    if (!lane)
        return;
    uint64_t began = frames_now(lane);
    uintptr_t copy = intern(lane, name && *name ? name : "(unnamed region)");
    if (find_caller(lane, &call, began) && copy && stacks_make_room(lane))
        push_region(lane, copy | TAG_REGION, began);
    else if (lane->is_recording)
        lane->thread->overflows++;
    lanes_release(lane);
}

void regions_end(void)
{
    const struct call call = CALL_HERE();
    struct lane *lane = lanes_acquire(&call);

    if (!lane)
        return;
    uint64_t now = frames_now(lane);
    if (find_caller(lane, &call, now)) {
        const struct frame *frame = lane->top;
        while (!(frame->function & (TAG_FLOOR | TAG_REGION)) && frame_is_inlined(frame))
            frame--;
        if (frame->function & TAG_REGION)
            frames_unwind_to(lane, frame - 1, now);
    }
    slow_book_overhead(lane, lane_depth(lane), now);
    lanes_release(lane);
}

void regions_forget(void)
{
    names = (struct map){0};
}
