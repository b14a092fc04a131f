#include "record/stacks.h"

#include <string.h>

#include "base/config.h"
#include "base/heap.h"
#include "base/lock.h"
#include "record/frames.h"
#include "record/gaps.h"

#define FIRST_CAPACITY 12
/* The owner of a free stack. A stale pointer may reach one, so none goes back to the heap. */
#define NOBODY ((struct lane *)1)

static struct {
    struct map by_root;
    struct stack *free;
    uint64_t live, parked;
} stacks;
static uint64_t forks;

static uintptr_t root_of(const struct stack *stack)
{
    return stack->frames[0].sp;
}

static void install(struct lane *lane, struct stack *stack, uint32_t depth)
{
    shield_raise();
    lane->stack = stack;
    lane->top = stack->frames + depth;
    frames_refresh_limits(lane);
    shield_lower();
}

void stacks_go_bare(struct lane *lane)
{
    lane->bare_floor = (struct frame){.function = TAG_FLOOR,
                                      .target.context = lane->is_recording ? 0 : lane->idle};
    lane->bare_stack =
        (struct stack){.frames = &lane->bare_floor, .capacity = 1, .low_water = UINTPTR_MAX};
    install(lane, &lane->bare_stack, 0);
}

static void unlist(struct stack *stack)
{
    if (!stack->is_listed)
        return;
    lock_write();
    if (map_get(&stacks.by_root, root_of(stack)) == (uintptr_t)stack)
        map_remove(&stacks.by_root, root_of(stack));
    stack->is_listed = false;
    lock_release();
}

static void free_stack(struct stack *stack)
{
    lock_write();
    unlist(stack);
    heap_free(stack->frames, stack->capacity * sizeof *stack->frames);
    *stack = (struct stack){.owner = NOBODY, .next_free = stacks.free};
    stacks.free = stack;
    stacks.live -= stacks.live > 0;
    lock_release();
}

static bool claim(struct lane *lane, struct stack *stack)
{
    struct lane *none = NULL;

    if (!stack || !__atomic_compare_exchange_n(&stack->owner, &none, lane, false, __ATOMIC_ACQUIRE,
                                               __ATOMIC_RELAXED))
        return false;
    atomic_add(&stacks.parked, UINT64_MAX);
    return true;
}

static void list(struct lane *lane, struct stack *stack)
{
    lock_write();
    struct stack *earlier = (struct stack *)map_get(&stacks.by_root, root_of(stack));
    if (earlier)
        earlier->is_listed = false;
    /* Its memory is in use again, so that coroutine will never resume. */
    if (claim(lane, earlier))
        free_stack(earlier);
    stack->is_listed = map_put(&stacks.by_root, root_of(stack), (uintptr_t)stack);
    lock_release();
}

static struct stack *create_stack(struct lane *lane)
{
    struct stack *stack = stacks.free;

    if (stack)
        stacks.free = stack->next_free;
    else if (!(stack = heap_alloc(sizeof *stack)))
        return NULL;
    *stack = (struct stack){
        .low_water = UINTPTR_MAX, .resets = lane->resets_seen, .forks = forks, .owner = lane};
    stacks.live++;
    return stack;
}

static bool grow(struct lane *lane)
{
    struct stack *old = lane->stack;
    bool is_bare = old == &lane->bare_stack;
    uint32_t capacity = MAX(old->capacity * 2, FIRST_CAPACITY), depth = lane_depth(lane);
    struct frame *frames = heap_alloc(capacity * sizeof *frames);
    struct stack *stack = frames && is_bare ? create_stack(lane) : old;

    if (!frames || !stack) {
        heap_free(frames, capacity * sizeof *frames);
        store_note_limit(KPRF_LIMIT_MEMORY);
        return false;
    }
    memcpy(frames, old->frames, old->capacity * sizeof *frames);
    heap_retire(stack->frames, stack->capacity * sizeof *frames);
    stack->frames = frames;
    stack->capacity = capacity;
    install(lane, stack, depth);
    if (is_bare && !lane->outer && root_of(stack))
        list(lane, stack);
    return true;
}

bool stacks_make_room(struct lane *lane)
{
    if (lane_depth(lane) >= config.limits[KPRF_LIMIT_FRAMES]) {
        store_note_limit(KPRF_LIMIT_FRAMES);
        return false;
    }
    if (lane_depth(lane) + 1 < lane->stack->capacity)
        return true;
    if (lane->stack == &lane->bare_stack && !lane->outer &&
        load_relaxed(&stacks.live) >= config.limits[KPRF_LIMIT_STACKS]) {
        store_note_limit(KPRF_LIMIT_STACKS);
        return false;
    }
    lock_write();
    bool grown = grow(lane);
    lock_release();
    return grown;
}

struct stack *stacks_park(struct lane *lane, uint64_t now)
{
    struct stack *stack = lane->stack;

    if (lane_depth(lane) == 0)
        return NULL;
    shield_raise();
    lane->record->stack_switches += lane->is_recording;
    frames_settle(lane, stack->taken_tick && now ? stack->taken_tick : now);
    stack->parked_depth = lane_depth(lane);
    stacks_go_bare(lane);
    lock_read();
    bool was_taken = stack->taken_tick, is_listed = stack->is_listed;
    if (!was_taken) {
        atomic_add(&stacks.parked, 1);
        store_release(&stack->owner, is_listed ? NULL : lane);
    }
    lock_release();
    if (was_taken) {
        free_stack(stack);
    } else if (!is_listed) {
        list(lane, stack);
        store_release(&stack->owner, NULL);
    }
    shield_lower();
    return was_taken ? NULL : stack;
}

void stacks_release(struct lane *lane)
{
    struct stack *stack = lane->stack;

    if (stack == &lane->bare_stack)
        return;
    shield_raise();
    stacks_go_bare(lane);
    free_stack(stack);
    shield_lower();
}

/* The frame of an open call as another lane or process takes it over, with no time so far. */
static struct frame taken_over(const struct lane *lane, struct frame frame)
{
    frame.function &= ADDRESS_BITS | TAG_FLOOR | TAG_REGION | TAG_SIGNAL | TAG_GAP;
    frame.target.context = lane->idle;
    frame.start = 0;
    frame.arc = NULL;
    return frame;
}

/* Frames from before a fork point into the parent's file, whose address the child's now has. */
static void leave_parent(struct lane *lane)
{
    struct stack *stack = lane->stack;

    if (stack->forks == forks)
        return;
    stack->forks = forks;
    for (struct frame *frame = stack->frames; frame <= lane->top; frame++)
        *frame = taken_over(lane, *frame);
    stack->counted_depth = stack->cut_depth = 0;
}

static void take_up(struct lane *lane, struct stack *stack, uint64_t now)
{
    stacks_park(lane, now);
    stacks_release(lane);
    install(lane, stack, stack->parked_depth);
    leave_parent(lane);
    frames_bind(lane, frames_now(lane));
}

void stacks_resume(struct lane *lane, struct stack *stack, uintptr_t root, uint64_t now)
{
    shield_raise();
    if (claim(lane, stack)) {
        if (root_of(stack) == root) {
            take_up(lane, stack, now);
        } else {
            atomic_add(&stacks.parked, 1);
            store_release(&stack->owner, NULL);
        }
    }
    shield_lower();
}

/* A thread that leaves a coroutine in assembly notices that only at its next hook, and another may
 * resume the coroutine first. That one takes a copy of the frames, which cannot change meanwhile,
 * as their owner is not running on them. Needs the write lock. */
static struct stack *copy_from_owner(struct lane *lane, struct stack *stack)
{
    const struct lane *owner = stack->owner;

    if (!owner || owner == NOBODY || owner->thread == lane->thread)
        return NULL;
    size_t depth = (size_t)(load_acquire(&owner->top) - stack->frames);
    depth = depth < stack->capacity ? depth : stack->parked_depth;
    struct frame *frames = depth ? heap_alloc(stack->capacity * sizeof *frames) : NULL;
    struct stack *copy = frames ? create_stack(lane) : NULL;
    if (!copy) {
        heap_free(frames, stack->capacity * sizeof *frames);
        return NULL;
    }
    for (size_t i = 0; i <= depth; i++) {
        frames[i] = stack->frames[i];
        frames[i].function |= i > 0 ? gaps_set_aside(&frames[i]) : 0;
        frames[i] = taken_over(lane, frames[i]);
    }
    copy->frames = frames;
    copy->capacity = stack->capacity;
    copy->parked_depth = (uint32_t)depth;
    list(lane, copy);
    stack->taken_tick = clock_now();
    gate_move();
    return copy;
}

static struct stack *find(struct lane *lane, uintptr_t root)
{
    lock_read();
    struct stack *stack = (struct stack *)map_get(&stacks.by_root, root);
    bool is_claimed = claim(lane, stack);
    lock_release();
    if (is_claimed || !stack)
        return stack;
    lock_write();
    stack = (struct stack *)map_get(&stacks.by_root, root);
    if (stack && !claim(lane, stack))
        stack = copy_from_owner(lane, stack);
    lock_release();
    return stack;
}

bool stacks_switch(struct lane *lane, uintptr_t root, uint64_t now)
{
    shield_raise();
    struct stack *found = find(lane, root);
    if (found) {
        take_up(lane, found, now);
    } else {
        stacks_park(lane, now);
        unlist(lane->stack);
        lane->stack->frames[0].sp = root;
        lane->stack->low_water = UINTPTR_MAX;
        lane->stack->taken_tick = 0;
        if (lane->stack != &lane->bare_stack)
            list(lane, lane->stack);
        frames_refresh_limits(lane);
    }
    shield_lower();
    return found != NULL;
}

void stacks_after_fork(bool is_intact)
{
    forks++;
    if (!is_intact)
        memset(&stacks, 0, sizeof stacks);
    /* Those that were in use belong to lanes that the child does not have. */
    for (size_t i = 0; i < stacks.by_root.capacity; i++) {
        struct stack *stack = (struct stack *)stacks.by_root.slots[i].value;
        if (stacks.by_root.slots[i].key && stack->owner)
            stack->owner = NOBODY;
    }
    stacks.live = stacks.parked;
}

void stacks_inherit(struct lane *lane, const struct lane *old)
{
    if (old->stack == &old->bare_stack)
        return;
    old->stack->owner = lane;
    old->stack->is_listed = false;
    list(lane, old->stack);
    stacks.live++;
    install(lane, old->stack, lane_depth(old));
    leave_parent(lane);
}
