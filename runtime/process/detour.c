#include "process/detour.h"

#include "process/process.h"
#include "record/feature.h"
#include "record/frames.h"
#include "record/gaps.h"
#include "record/locate.h"
#include "threads/acquire.h"

static struct detour begin_on(struct lane *lane)
{
    if (!lane)
        return (struct detour){0};
    uint64_t began = frames_now(lane);
    features_charge(lane);
    return (struct detour){lane, began};
}

struct detour detour_begin(const struct call *call)
{
    return begin_on(acquire_existing_lane(call));
}

struct detour detour_begin_as_hook(const struct call *call)
{
    return begin_on(process_acquire_lane(call));
}

kprf_ref detour_context(struct detour detour)
{
    struct lane *lane = detour.lane;

    if (!lane->is_recording || !changes.demotions || lane->stack->overflow.open)
        return lane->top->target.context;
    struct cursor cursor = locate_hook(&CALL_HERE());
    locate_top(lane, &cursor, NULL, detour.began);
    const struct gap gap = gaps_at(lane, cursor);
    return gaps_context(lane, &gap);
}

void detour_end(struct detour detour)
{
    if (detour.lane) {
        frames_book_overhead(detour.lane, detour.began);
        lanes_release(detour.lane);
    }
}
