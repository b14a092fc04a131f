#include "entry/early.h"

#include "base/clock.h"
#include "entry/calibrate.h"
#include "process/process.h"
#include "record/arcs.h"
#include "record/feature.h"
#include "record/lanes.h"
#include "record/tree.h"

#define MAX_PATHS 512

/* paths[0] is the root. */
static struct path {
    uintptr_t function;
    uint64_t calls, ticks;
    uint32_t parent;
    uintptr_t left_at; /* the stack pointer, if its open call has made a tail call; else 0 */
    kprf_ref context;
    enum kprf_hook_style style;
} paths[MAX_PATHS];

static uint32_t path_count, current, unrecorded_depth;
static uint64_t lost_calls;

static void close_current(void)
{
    paths[current].ticks += arch_ticks();
    paths[current].left_at = 0;
    current = paths[current].parent;
}

/* If its callee had hooks, they would have run at the same stack pointer. */
static void close_left_elsewhere(const struct call *call)
{
    while (!unrecorded_depth && paths[current].left_at && paths[current].left_at != call->sp)
        close_current();
}

void early_enter(const struct call *call)
{
    uint32_t found = 1;

    close_left_elsewhere(call);
    while (found <= path_count &&
           (paths[found].parent != current || paths[found].function != call->function))
        found++;
    if (unrecorded_depth || found == MAX_PATHS) {
        unrecorded_depth++;
        lost_calls++;
        return;
    }
    path_count = MAX(path_count, found);
    struct path *path = &paths[found];
    path->function = call->function;
    path->style = call->style;
    path->parent = current;
    path->calls++;
    path->ticks -= arch_ticks();
    current = found;
}

void early_exit(const struct call *call)
{
    close_left_elsewhere(call);
    if (unrecorded_depth) {
        unrecorded_depth--;
        return;
    }
    for (bool is_own = true; current && (is_own || paths[current].left_at); is_own = false)
        close_current();
}

void early_tail(const struct call *call)
{
    close_left_elsewhere(call);
    if (unrecorded_depth)
        unrecorded_depth--;
    else if (current)
        paths[current].left_at = call->sp;
}

static void replay_into(struct lane *lane)
{
    while (current)
        close_current();
    for (struct path *path = paths + 1; lane->is_recording && path <= paths + path_count; path++) {
        calibrate_once(lane, path->style);
        struct tagged_target found =
            tree_target(lane, paths[path->parent].context, path->function, path->style);
        struct kprf_context *context = store_at(path->context = found.target.context);
        lost_calls += found.tags & TAG_LOST ? path->calls : 0;
        if (found.tags & TAG_SILENT)
            continue;
        context->calls += path->calls;
        const struct arc_source source = {.caller = tree_function_in(paths[path->parent].context)};
        arcs_find(lane, source, context->function, ARC_FRAMED)->calls += path->calls;
        if (!found.tags && context->next_timed != NEVER_TIMED && clock_in_use == ARCH_CLOCK)
            context->ticks += path->ticks;
    }
    atomic_add(&store_process->lost_calls, lost_calls);
    path_count = 0;
    lost_calls = 0;
}

static void replay(void)
{
    struct lane *lane = path_count ? process_acquire_lane(&CALL_HERE()) : NULL;

    if (lane) {
        replay_into(lane);
        lanes_release(lane);
    }
}

struct feature early_feature = {.started = replay};

/* The early time ends here. */
__attribute__((constructor(101))) static void construct(void)
{
    process_construct(path_count > 0);
}
