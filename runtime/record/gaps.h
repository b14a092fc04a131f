/* Gaps: the machine frames between a timed call and the top frame of its lane. In `light` those of
 * count-only functions belong in the call's path, and only the real stack tells which they are.
 *
 * Two gaps of one size may hold different functions. So the edge of a call that has a gap is also
 * known by a hash of the return addresses in it, and a "shape" remembers where those lie. */
#ifndef KPRF_GAPS_H
#define KPRF_GAPS_H

#include "code/unwind.h"
#include "record/fast.h"

#define SHAPE_WORDS 123
#define SHAPE_BITS 10
/* Gaps of one size may have several shapes too. */
#define SHAPE_WAYS 4U

struct shape {
    uint64_t signature; /* of the call, as if it had no gap */
    uint16_t count;
    uint16_t words[SHAPE_WORDS]; /* above the call's `sp` */
};

/* The first of the places where a shape with that signature may be. */
INLINE struct shape *gaps_shapes_for(const struct lane *lane, uint64_t signature)
{
    return &lane->shapes[(scatter(signature) >> (64 - SHAPE_BITS)) & ~(SHAPE_WAYS - 1)];
}

INLINE uint64_t gaps_hash_by(const struct shape *shape, uintptr_t sp)
{
    /* Long gaps that differ only in size must not crowd one set of edges. */
    uint64_t hash = shape->signature;

    for (size_t i = 0; i < shape->count; i++)
        hash = scatter(hash + ((const uintptr_t *)sp)[shape->words[i]]) ^ hash >> 29;
    return hash | 1;
}

/* The `gap_hash` for a call by one of the SHAPE_WAYS, or 0 if that knows no gap for it. */
INLINE uint64_t gaps_hash(const struct lane *lane, struct call call, size_t way)
{
    uint64_t signature = edge_signature(lane->top, call);
    const struct shape *shape = lane->shapes ? gaps_shapes_for(lane, signature) + way : NULL;

    return shape && shape->signature == signature ? gaps_hash_by(shape, call.sp) : 0;
}

/* A gap as it was found. Its functions are in lane->gap, innermost first, until the next one. */
struct gap {
    size_t count;
    bool is_unsure;    /* count-only functions may be inlined in it */
    bool may_be_known; /* by its hash, so that its call may have an edge */
    uint64_t hash;
    uintptr_t nearest_cfa, nearest_call_site; /* of its innermost count-only frame, or 0 */
};

/* The caller of these has acquired the lane, and has closed its dead frames. */

/* For a call that is about to be pushed. The cursor has just left its machine frame. */
struct gap gaps_before(struct lane *lane, const struct call *call, struct cursor cursor);
/* For whatever the code at the cursor is doing. */
struct gap gaps_at(struct lane *lane, struct cursor cursor);

/* The context of the gap's innermost function, below that of the top frame. */
kprf_ref gaps_context(struct lane *lane, const struct gap *gap);

/* As tree_target(), for a call that has this gap. */
struct tagged_target gaps_target(struct lane *lane, const struct gap *gap, uintptr_t function,
                                 enum kprf_hook_style style);

/* A frame that is set aside loses its context, so it keeps its gap in this form. */
struct kept_gap {
    const struct kept_gap *outer;
    uintptr_t function;
};

/* For a frame that has just been pushed. It does nothing while the lane is recording. */
void gaps_keep_found(struct lane *lane, const struct gap *gap);
/* For a frame that is about to lose its context. Returns the tag that it then needs. */
uint64_t gaps_set_aside(struct frame *frame);
/* `inner`'s functions below those of `outer` and `function`. */
const struct kept_gap *gaps_join(const struct kept_gap *outer, uintptr_t function,
                                 const struct kept_gap *inner);
kprf_ref gaps_restore(struct lane *lane, kprf_ref caller, const struct kept_gap *gap);

/* In a forked child whose parent was changing something. */
void gaps_forget(void);

#endif
