#include "record/tree.h"

#include <string.h>

#include "base/heap.h"
#include "base/lock.h"
#include "code/functions.h"
#include "code/sites.h"
#include "record/spread.h"

#define FIRST_CHILD_CAPACITY 32
/* Percentiles by thread need these, but endless short threads must not fill the file. */
#define LANES_THAT_KEEP_SPREADS 64
/* Sets the context of a frame in a gap apart from that of a timed call of the same function. */
#define COUNTED_BIT (UINT32_C(1) << 31)
#define TRANSPARENT (KPRF_CONTEXT_EXCLUDED | KPRF_CONTEXT_DROPPED)

bool tree_create(struct lane *lane)
{
    const struct kprf_context idle = {.next_timed = NEVER_TIMED, .flags = KPRF_CONTEXT_IDLE};

    lane->paths = (struct pool){.record_size = sizeof idle,
                                .kind = KPRF_SECTION_CONTEXTS,
                                .rank = STORE_FIGURES,
                                .owner = store_ref(lane->record)};
    lane->extra_contexts = lane->paths;
    void *record = store_add_to(&lane->paths, &idle, sizeof idle);
    lane->paths.rank = STORE_PATHS;
    lane->idle = record ? store_ref(record) : 0;
    return record != NULL;
}

void tree_free(struct lane *lane)
{
    static uint32_t freed;
    bool keeps_spreads = freed < LANES_THAT_KEEP_SPREADS && !store_is_full(STORE_PATHS);

    freed += keeps_spreads;
    for (size_t i = 0; i < lane->known.capacity; i++) {
        struct known *known = (struct known *)lane->known.slots[i].value;
        if (lane->known.slots[i].key) {
            if (!keeps_spreads)
                spread_merge(known->spread);
            heap_free(known, sizeof *known);
        }
    }
    map_free(&lane->known);
    map_free(&lane->arcs);
    map_free(&lane->function_at);
    map_free(&lane->regions);
    heap_free(lane->children, lane->child_capacity * sizeof *lane->children);
}

kprf_ref tree_function(struct lane *lane, uintptr_t function, enum kprf_hook_style style)
{
    kprf_ref ref = (kprf_ref)map_get(&lane->function_at, function);

    if (ref)
        return ref;
    shield_raise();
    if (function & TAG_REGION)
        ref = functions_region((const char *)(function & ADDRESS_BITS));
    else
        ref = functions_at(style == KPRF_HOOKS_FENTRY ? sites_function_start(function) : function);
    map_put(&lane->function_at, function, ref);
    shield_lower();
    return ref;
}

struct known *tree_known(struct lane *lane, kprf_ref function)
{
    struct known *known = (struct known *)map_get(&lane->known, function);

    if (known)
        return known;
    lock_write();
    functions_note_call(function);
    known = heap_alloc(sizeof *known);
    if (known && map_put(&lane->known, function, (uintptr_t)known)) {
        known->function = function;
        known->spread = lane->reads_clock ? spread_create(function, store_ref(lane->record)) : 0;
    } else {
        heap_free(known, sizeof *known);
        known = NULL;
        store_note_limit(KPRF_LIMIT_MEMORY);
    }
    lock_release();
    return known;
}

static kprf_ref function_of(const struct kprf_context *context)
{
    if (context->flags & TRANSPARENT)
        return context->flags & KPRF_CONTEXT_EXCLUDED ? FUNCTION_EXCLUDED : FUNCTION_DROPPED;
    return context->function | (context->flags & KPRF_CONTEXT_COUNTED ? COUNTED_BIT : 0);
}

static kprf_ref *child_slot(const struct lane *lane, kprf_ref parent, kprf_ref function)
{
    size_t index = scatter((uint64_t)parent << 29 ^ function) >> 33;

    for (;; index++) {
        kprf_ref *slot = &lane->children[index & (lane->child_capacity - 1)];
        const struct kprf_context *child = store_at(*slot);
        if (!*slot || (child->parent == parent && function_of(child) == function))
            return slot;
    }
}

static bool grow_children(struct lane *lane)
{
    kprf_ref *old = lane->children;
    size_t old_capacity = lane->child_capacity;
    size_t capacity = MAX(old_capacity * 2, FIRST_CHILD_CAPACITY);

    lock_write();
    kprf_ref *larger = heap_alloc(capacity * sizeof *larger);
    if (larger) {
        lane->children = memset(larger, 0, capacity * sizeof *larger);
        lane->child_capacity = capacity;
        for (size_t i = 0; old && i < old_capacity; i++) {
            const struct kprf_context *child = store_at(old[i]);
            if (old[i])
                *child_slot(lane, child->parent, function_of(child)) = old[i];
        }
        heap_free(old, old_capacity * sizeof *old);
    } else {
        store_note_limit(KPRF_LIMIT_MEMORY);
    }
    lock_release();
    return larger != NULL;
}

static struct kprf_context context_for(const struct lane *lane, const struct known *known,
                                       uint32_t flags)
{
    return (struct kprf_context){.next_timed = known && lane->reads_clock ? 0 : NEVER_TIMED,
                                 .tally = known ? known->spread : 0,
                                 .function = known ? known->function : 0,
                                 .flags = flags};
}

/* 0 if it is new and there is no room. */
static kprf_ref child_of(struct lane *lane, kprf_ref parent, kprf_ref function, uint32_t flags)
{
    kprf_ref found = lane->children ? *child_slot(lane, parent, function) : 0;
    const struct known *known = NULL;

    if (found)
        return found;
    if (function <= FUNCTION_DROPPED)
        flags |= function == FUNCTION_EXCLUDED ? KPRF_CONTEXT_EXCLUDED : KPRF_CONTEXT_DROPPED;
    else if (!(function & COUNTED_BIT) && !(known = tree_known(lane, function)))
        return 0;
    if (lane->child_count * 2 >= lane->child_capacity && !grow_children(lane))
        return 0;
    struct kprf_context context = context_for(lane, known, flags);
    context.parent = parent;
    if (function & COUNTED_BIT)
        context.function = function & ~COUNTED_BIT;
    void *record = store_add_to(&lane->paths, &context, sizeof context);
    if (!record)
        return 0;
    lane->child_count++;
    return *child_slot(lane, parent, function) = store_ref(record);
}

struct kprf_cut *tree_cut(struct lane *lane, struct known *known, uint32_t flags)
{
    if (!known || known->cut || store_is_full(STORE_FIGURES))
        return known ? known->cut : NULL;
    struct kprf_context context = context_for(lane, known, flags | KPRF_CONTEXT_DETACHED);
    lock_write();
    void *record = store_add_to(&lane->extra_contexts, &context, sizeof context);
    if (record) {
        struct kprf_cut cut = {.context = store_ref(record)};
        known->cut = store_add(KPRF_SECTION_CUTS, &cut, sizeof cut);
    }
    lock_release();
    return known->cut;
}

kprf_ref tree_anchor(kprf_ref caller)
{
    const struct kprf_context *context = store_at(caller);

    return caller && (context->flags & TRANSPARENT) ? context->parent : caller;
}

kprf_ref tree_function_in(kprf_ref context)
{
    kprf_ref anchor = tree_anchor(context);

    return anchor ? ((const struct kprf_context *)store_at(anchor))->function : 0;
}

kprf_ref tree_counted(struct lane *lane, kprf_ref caller, uintptr_t function)
{
    kprf_ref ref = tree_function(lane, function & ADDRESS_BITS, KPRF_HOOKS_CYG);
    kprf_ref anchor = tree_anchor(caller);

    if (ref <= FUNCTION_DROPPED ||
        (anchor && ((struct kprf_context *)store_at(anchor))->flags & KPRF_CONTEXT_DETACHED))
        return caller;
    struct kprf_function *record = store_at(ref);
    if ((function & TAG_UNHOOKED) && !(record->flags & KPRF_FUNCTION_UNHOOKED))
        atomic_or(&record->flags, KPRF_FUNCTION_UNHOOKED);
    kprf_ref child = child_of(lane, anchor, ref | COUNTED_BIT, KPRF_CONTEXT_COUNTED);
    return child ? child : caller;
}

static struct tagged_target tagged(kprf_ref context, enum kprf_hook_style style, uint64_t tags)
{
    return (struct tagged_target){{{0, style == KPRF_HOOKS_FENTRY, context}}, tags, NULL};
}

struct tagged_target tree_target(struct lane *lane, kprf_ref caller, uintptr_t function,
                                 enum kprf_hook_style style)
{
    if (!lane->is_recording)
        return tagged(lane->idle, style, 0);
    uint32_t flags = style == KPRF_HOOKS_FENTRY ? KPRF_CONTEXT_FENTRY : 0;
    kprf_ref ref = tree_function(lane, function, style), anchor = tree_anchor(caller);
    struct kprf_context *parent = anchor ? store_at(anchor) : NULL;
    bool in_tree = !parent || !(parent->flags & KPRF_CONTEXT_DETACHED);
    kprf_ref child = in_tree ? child_of(lane, anchor, ref, flags) : 0;

    if (child)
        return tagged(child, style, 0);
    const struct kprf_cut *cut =
        ref > FUNCTION_DROPPED ? tree_cut(lane, tree_known(lane, ref), flags) : NULL;
    if (parent && in_tree && ref > FUNCTION_DROPPED)
        parent->flags |= KPRF_CONTEXT_TRUNCATED;
    if (cut)
        return tagged(cut->context, style, TAG_CUT);
    return tagged(caller, style, TAG_SILENT | (ref == FUNCTION_EXCLUDED ? 0 : TAG_LOST));
}
