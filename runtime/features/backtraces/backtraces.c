#include "features/backtraces/backtraces.h"

#include "base/alternate.h"
#include "base/lock.h"
#include "code/exclude.h"
#include "code/moved.h"
#include "features/allocations/allocs.h"
#include "features/backtraces/returns.h"
#include "kprf_format/samples.h"
#include "record/locate.h"
#include "record/tails.h"

/* A stack that is too deep has no fixed end to share records from, so little of it is kept. */
#define KEPT_OF_DEEP_STACK 8
#define WALKS_AT_ONCE 32
#define SHARE_OF_CAP 8

struct step {
    uintptr_t address;
    const struct module *module;
    uint64_t key; /* a hash of this frame and all above it */
    uint32_t flags;
};

/* Innermost first. */
struct walk {
    struct step *steps;
    uint32_t count, room;
    const struct module *latest_module;
    bool is_broken;
    struct returns *returns; /* NULL unless they are wanted */
    bool is_past_first;      /* of the program's frames, which is at no call */
};

/* A handler may have little stack, so a walk borrows one of these. */
static struct step buffers[WALKS_AT_ONCE][KPRF_BACKTRACE_MAX_DEPTH];
static struct returns return_buffers[WALKS_AT_ONCE];
static bool is_taken[WALKS_AT_ONCE];

static struct map records;

/* libkprf-alloc.so is another copy of the runtime, unless it is the only one. */
bool backtraces_is_ours(uintptr_t pc)
{
    uintptr_t library = allocs_heap_library();
    const struct module *module = library ? modules_at(library) : NULL;

    return in_runtime(pc) || moved_leads_to_hook(pc) ||
           (module && module->start <= pc && pc < module->end);
}

const struct module *backtraces_module_at(uintptr_t address)
{
    const struct module *module = modules_at(address);
    struct image image;

    if (module || !image_find_without_lock(address, &image))
        return module;
    lock_write();
    module = modules_register(&image);
    lock_release();
    return module;
}

static void add_step(struct walk *walk, uintptr_t address, uint32_t flags)
{
    const struct module *module = walk->latest_module;

    if (walk->count == walk->room) {
        walk->is_broken = true;
        return;
    }
    if (!module || address < module->start || address >= module->end)
        module = walk->latest_module = backtraces_module_at(address);
    walk->steps[walk->count++] = (struct step){address, module, .flags = flags};
}

/* `function` is 0 for code that has no unwind entry. */
static void add_frame(struct walk *walk, uintptr_t function, uintptr_t pc, uint32_t flags)
{
    add_step(walk, function ? function : pc, function ? flags : flags | KPRF_BACKTRACE_INEXACT);
}

static void add_tail_callers(struct walk *walk, const struct cursor *cursor, uintptr_t callee)
{
    uintptr_t starts[TAILS_LONGEST_GUESS];
    size_t count = tails_callers(cursor, callee, starts);

    while (count)
        add_step(walk, starts[--count], 0);
}

/* An address in the cursor's function. Our frame for a tail call stands for the one that made it.
 */
static uintptr_t code_at(const struct cursor *cursor)
{
    uintptr_t slot, jump = tails_jump_of(*cursor, &slot);

    return jump ? jump : cursor->at.pc - !cursor->interrupted;
}

/* Some tables are found only once the code's module is on record. */
static uintptr_t function_at(uintptr_t pc)
{
    uintptr_t function = unwind_function_of(pc + 1);

    return function || !backtraces_module_at(pc) ? function : unwind_function_of(pc + 1);
}

static void note_return(struct walk *walk, uintptr_t pc)
{
    if (walk->returns && walk->is_past_first)
        returns_add(walk->returns, pc);
    walk->is_past_first = true;
}

static kprf_ref finish_returns(struct walk *walk, struct cursor *cursor, bool has_more)
{
    for (unsigned steps = 0;
         has_more && walk->returns->count < RETURNS_MOST && steps < 2 * RETURNS_MOST; steps++) {
        uintptr_t pc = code_at(cursor);
        if (cursor->at.pc && !backtraces_is_ours(pc))
            note_return(walk, pc);
        has_more = unwind_step(cursor);
    }
    return returns_store(walk->returns);
}

/* Returns the open call that the walk ends at, if it meets one. */
static const struct frame *unwind(struct walk *walk, const struct lane *lane, struct cursor *cursor)
{
    /* A region that began with no call open has no machine frame to be found by. */
    bool is_in_bare_region = lane->record && lane_depth(lane) > 0 && !lane->top->call_site;

    for (unsigned steps = 0; steps < KPRF_BACKTRACE_MAX_DEPTH && !walk->is_broken; steps++) {
        uintptr_t pc = code_at(cursor), function = function_at(pc);
        bool is_program = cursor->at.pc && !backtraces_is_ours(pc),
             has_caller = unwind_step(cursor);
        const struct frame *anchor = has_caller ? locate_frame(lane, cursor) : NULL;
        if (is_program)
            note_return(walk, pc);
        if (anchor) {
            if (is_program && (!anchor->hook_pc || function != unwind_function_of(anchor->hook_pc)))
                add_frame(walk, function, pc, KPRF_BACKTRACE_JUMPED_TO);
            return anchor;
        }
        if (is_in_bare_region && walk->count && cursor->at.sp > lane->top->sp &&
            !alternate_holds(cursor->at.sp))
            return NULL;
        if (!has_caller) {
            if (is_program && (function || !cursor->reached_end))
                add_frame(walk, function, pc, 0);
            walk->is_broken |= !cursor->reached_end;
            return NULL;
        }
        /* A step that ends in interrupted code has only left the signal's trampoline. */
        if (cursor->interrupted && walk->count)
            walk->steps[walk->count - 1].flags |= KPRF_BACKTRACE_HANDLER;
        if (is_program && !cursor->interrupted) {
            add_frame(walk, function, pc, 0);
            add_tail_callers(walk, cursor, function);
        }
    }
    walk->is_broken = true;
    walk->count = MIN(walk->count, KEPT_OF_DEEP_STACK);
    return NULL;
}

static void drop_excluded(struct walk *walk)
{
    uint32_t kept = 0;

    for (const struct step *step = walk->steps; step < walk->steps + walk->count; step++)
        if (exclude_choice_at(modules_key(step->module, step->address)) != CHOICE_EXCLUDED)
            walk->steps[kept++] = *step;
    walk->count = kept;
}

static void set_keys(struct walk *walk)
{
    uint64_t key = 0;

    if (walk->count && walk->is_broken)
        walk->steps[walk->count - 1].flags |= KPRF_BACKTRACE_BROKEN;
    for (struct step *step = walk->steps + walk->count; step-- > walk->steps;) {
        key = scatter(scatter(key + step->flags) ^ modules_key(step->module, step->address));
        key ^= key >> 32;
        step->key = key | 1;
    }
}

/* Returns the innermost frame's record, or 0 if there is no room. Needs the write lock. */
static kprf_ref add_records(const struct walk *walk)
{
    uint32_t missing = 0;
    kprf_ref caller = 0;

    while (missing < walk->count &&
           !(caller = (kprf_ref)map_get(&records, walk->steps[missing].key)))
        missing++;
    /* Lone frames are no more than the functions, and are the last resort. */
    if (missing && walk->count > 1 &&
        records.count * sizeof(struct kprf_backtrace) > mapping.cap / SHARE_OF_CAP)
        return 0;
    while (missing--) {
        const struct step *step = &walk->steps[missing];
        const struct kprf_backtrace record = {step->address, caller,
                                              step->module ? step->module->ref : 0, step->flags, 0};
        const void *stored = store_add(KPRF_SECTION_BACKTRACES, &record, sizeof record);
        if (!stored || !map_put(&records, step->key, caller = store_ref(stored)))
            return 0;
    }
    return caller;
}

static void store(struct walk *walk, struct backtrace *found)
{
    lock_read();
    if (exclude_is_used())
        drop_excluded(walk);
    set_keys(walk);
    found->innermost = walk->count ? (kprf_ref)map_get(&records, walk->steps[0].key) : 0;
    lock_release();
    if (found->innermost || !walk->count)
        return;
    lock_write();
    if (!(found->innermost = add_records(walk))) {
        store_note_limit(mapping.cap_cause);
        walk->is_broken = true;
        walk->count = 1;
        set_keys(walk);
        found->innermost = add_records(walk);
    }
    lock_release();
}

struct backtrace backtraces_take(const struct lane *lane, struct cursor cursor)
{
    struct step lone;
    struct walk walk = {&lone, .room = 1};
    struct backtrace found = {0};
    size_t index = 0;

    while (index < WALKS_AT_ONCE && __atomic_exchange_n(&is_taken[index], true, __ATOMIC_ACQUIRE))
        index++;
    if (index < WALKS_AT_ONCE)
        walk = (struct walk){buffers[index], .room = KPRF_BACKTRACE_MAX_DEPTH};
    if (index < WALKS_AT_ONCE && cursor.signal)
        (walk.returns = &return_buffers[index])->count = 0;
    cursor.is_bold = true;
    found.anchor = unwind(&walk, lane, &cursor);
    if (walk.returns)
        found.returns = finish_returns(&walk, &cursor, !walk.is_broken && !cursor.reached_end);
    if (!found.anchor && lane->record && lane_depth(lane) > 0)
        found.anchor = lane->top;
    if (walk.count)
        store(&walk, &found);
    if (index < WALKS_AT_ONCE)
        store_release(&is_taken[index], false);
    return found;
}

void backtraces_forget(void)
{
    records = (struct map){0};
    returns_forget();
    for (size_t i = 0; i < WALKS_AT_ONCE; i++)
        is_taken[i] = false;
}
